// The client of `node:http`, and the address functions of `node:net`.

import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { isIP } from "node:net";
import { Readable } from "node:stream";
import { json, text } from "node:stream/consumers";

const getResponse = async (request) => (await once(request, "response"))[0];
const getErrorCode = (action) => Promise.try(action).then(() => "no error", ({ code }) => code);

/** Returns the events that `emitter` emits up to `close`. */
function recordEvents(emitter, names) {
  const events = [];
  for (const name of names) emitter.on(name, (value) => events.push(value?.code ?? name));
  return new Promise((resolve) => emitter.on("close", () => resolve(events)));
}

export default async function runCases({ args: { origin } }) {
  const { hostname, port } = new URL(origin);
  const headers = { Accept: "text/plain", Cookie: ["a=1", "b=2"], "X-Custom": ["c", "d"] };
  const sendRequest = (path, options) => http.request(`${origin}${path}`, options);

  const cookies = await getResponse(http.get({ hostname, port, path: "/cookies", agent: new http.Agent({ keepAlive: true }) }));
  const redirect = await getResponse(http.get(new URL("/status?code=302&location=/echo", origin)));
  const upload = Readable.from(["a".repeat(100_000), "b"]).pipe(sendRequest("/echo", { method: "PUT" }));
  const uploadHash = (await json(await getResponse(upload))).body;
  const request = sendRequest("/echo", { method: "post", headers, auth: "user:secret" }).end("Grüße");
  const requestEvents = recordEvents(request, ["socket", "finish", "response", "error"]);
  const echo = await json(await getResponse(request));
  const pending = sendRequest("/no-response", { timeout: 20 }).end();
  const timeoutEvents = recordEvents(pending.on("timeout", pending.destroy), ["timeout", "error"]);

  return {
    "POST with headers and credentials": echo,
    "events of a request": await requestEvents,
    "repeated headers": [cookies.headers["set-cookie"], cookies.headers["x-custom"], await text(cookies), cookies.complete],
    "redirect is not followed": [redirect.statusCode, redirect.statusMessage, redirect.headers.location, await text(redirect)],
    "piped upload": uploadHash,
    "large response": (await text(await getResponse(sendRequest("/large").end()))).length,
    "HEAD request": await text(await getResponse(sendRequest("/large", { method: "HEAD" }).end())),
    "events of a timeout": await timeoutEvents,
    "aborted request": await getErrorCode(() => getResponse(sendRequest("/no-response", { signal: AbortSignal.timeout(20) }).end())),
    "truncated response": await getErrorCode(async () => text(await getResponse(sendRequest("/truncated").end()))),
    "wrong protocol": await getErrorCode(() => https.get(origin)),
    "invalid header": await getErrorCode(() => http.validateHeaderValue("x-custom", "a\r\nb")),
    "invalid path": await getErrorCode(() => http.get({ hostname, port, path: "/a b" })),
    "status text": http.STATUS_CODES[404],
    "address families": ["192.0.2.1", "192.0.2.01", "192.0.2", "2001:db8::1", "::ffff:192.0.2.1", "fe80::1%eth0", ":::", "a"].map(isIP),
  };
}
