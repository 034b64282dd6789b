// What `Intl` rejects in the sandbox, where a fallback would differ from Node.js.

import assert from "node:assert";

const CASES = [
  [() => (1).toLocaleString("zu-ZA"), /locale zu-ZA/],
  [() => new Intl.DateTimeFormat(["zu", "en"]), /locale zu/],
  [() => new Intl.DisplayNames("bg", { type: "region" }), /locale bg/],
  [() => new Date(0).toLocaleDateString("th"), /calendar buddhist/],
  [() => new Date(0).toLocaleDateString("en-u-ca-hebrew"), /calendar hebrew/],
  [() => new Intl.DateTimeFormat("ja", { calendar: "japanese" }), /calendar japanese/],
  [() => new Intl.Collator("de", { usage: "search" }), /usage "search"/],
  [() => new Intl.Segmenter("ja", { granularity: "word" }).segment("日本語"), /granularity "word"/],
  [() => "ά".toLocaleUpperCase("el"), /locale el/],
];

export default async () => {
  for (const [action, message] of CASES) assert.throws(action, { name: "RangeError", message });
  assert.deepStrictEqual(Intl.NumberFormat.supportedLocalesOf(["zu", "de"]), ["de"]);
  return CASES.length + 1;
};
