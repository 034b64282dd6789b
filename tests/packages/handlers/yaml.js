import { parse, parseAllDocuments, parseDocument, stringify } from "yaml";
import { captureError, createOrders } from "../helpers.js";

const source =
  "# Settings\nbase: &base { retries: 3, ratio: 1e-3 }\njob:\n  <<: *base\n  script: |\n    echo Grüße\n  note: >-\n    a\n    b\n";

export default async () => {
  const document = parseDocument(source);
  document.setIn(["base", "retries"], 5);
  const [bytes, date] = parseAllDocuments("--- !!binary aGk=\n--- !!timestamp 2024-03-01\n").map((item) => item.toJS());
  return {
    parsing: parse(source, { merge: true }),
    editing: String(document),
    roundTrip: parse(stringify(createOrders(100))).slice(-4),
    tags: [bytes.toString("hex"), date],
    error: await captureError(() => parse("a: 1\na: 2"), "code"),
  };
};
