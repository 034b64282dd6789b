import assert from "node:assert";

const cases = [
  () => assert.rejects(fetch("data:,a", { integrity: "sha256-a" }), /integrity option of fetch is not supported/),
  () => assert.rejects(fetch("data:,a", { referrer: "https://example.com/" }), /referrer option of fetch is not supported/),
  () => assert.rejects(fetch("data:a"), { name: "TypeError", message: "fetch failed: the data: URL has no comma" }),
  () => assert.throws(() => structuredClone(0, { transfer: [new ReadableStream()] }), { name: "DataCloneError" }),
  () =>
    assert.throws(
      () => new Headers({ authorization: "secret\nvalue" }),
      (error) => !error.message.includes("secret"),
    ),
  () => assert.strictEqual(new Request("https://user:password@example.com/").url, "https://user:password@example.com/"),
  () => assert.strictEqual(URL.createObjectURL, undefined),
  () => assert.throws(() => new WebSocket("invalid"), /WebSocket is not supported/),
  () => assert.strictEqual(navigator.userAgent, "wasmill"),
];

export default async function runCases() {
  for (const runCase of cases) await runCase();
  return cases.length;
}
