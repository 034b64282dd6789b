/** Adds base64url and views other than Buffer to the `string_decoder` package. */

import { Buffer } from "node:buffer";
import { StringDecoder as BaseDecoder } from "string_decoder/lib/string_decoder.js";
import { createArgumentTypeError } from "./shared/errors.ts";

function StringDecoder(this: BaseDecoder, encoding?: string): void {
  const isBase64url = encoding?.toLowerCase() === "base64url";
  Reflect.apply(BaseDecoder, this, [isBase64url ? "base64" : encoding]);
  const convert = (text: string) => (isBase64url ? text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "") : text);
  const { write, end } = this;
  this.end = (chunk) => convert(end.call(this, chunk));
  this.write = (chunk) => {
    if (typeof chunk === "string") return chunk;
    if (!ArrayBuffer.isView(chunk)) throw createArgumentTypeError("buf", "an instance of Buffer, TypedArray, or DataView", chunk);
    return convert(write.call(this, Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength)));
  };
  if (isBase64url) Object.assign(this, { encoding: "base64url" });
}
StringDecoder.prototype = BaseDecoder.prototype;

export default { StringDecoder };
