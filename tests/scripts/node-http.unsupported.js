// The host manages the connections, so the options that would change one are errors.

import assert from "node:assert";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";

class ProxyAgent extends http.Agent {
  createConnection() {}
}

export default async function runCases({ args: { origin } }) {
  const cases = [
    () => assert.throws(() => http.get(origin, { lookup() {} }), /lookup option of an HTTP request is not supported/),
    () => assert.throws(() => http.get(origin, { agent: new http.Agent({ ca: "certificate" }) }), /ca option/),
    () => assert.throws(() => http.get(origin, { agent: new ProxyAgent() }), /own createConnection method/),
    () => assert.throws(() => http.get(origin, { path: origin }), /does not start with a slash/),
    () => assert.rejects(once(http.get(origin, { headers: { host: "other.invalid" } }), "response"), /host header "other.invalid"/),
    () => assert.throws(() => new net.Socket(), /net\.Socket is not supported/),
    () => assert.equal(http.createServer, undefined),
  ];
  for (const runCase of cases) await runCase();
  return cases.length;
}
