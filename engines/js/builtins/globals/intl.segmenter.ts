import { restoreGlobals } from "./intl/polyfill-scope.ts";
import { Segmenter } from "@formatjs/intl-segmenter";
import { wrapPolyfill } from "./intl/wrap-polyfill.ts";

restoreGlobals();

/** Node.js finds the words of these scripts with dictionaries, which the polyfill lacks. */
const DICTIONARY_SCRIPTS = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

const { segment } = Segmenter.prototype;
Segmenter.prototype.segment = function (text) {
  const character = this.resolvedOptions().granularity === "word" && DICTIONARY_SCRIPTS.exec(text)?.[0];
  if (character) throw new RangeError(`Intl.Segmenter does not support the granularity "word" for the script of "${character}" in the sandbox`);
  return segment.call(this, text);
};

export default wrapPolyfill(Segmenter);
