// Mocks the APIs of the clients in `handlers`. Most responses have an `echo` of the request, which the handler returns.

import { createHash, createHmac } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";

// The other headers name the runtime or have random values.
const ECHOED_HEADERS = ["authorization", "x-api-key", "apikey", "anthropic-version", "stripe-version", "prefer", "x-trace"];
const S3_SECRET_KEY = "test-secret";
const s3Objects = new Map();
const failedKeys = new Set();

const hashSha256 = (data) => createHash("sha256").update(data).digest("hex");

async function describeRequest({ method, url, headers }, bytes) {
  const contentType = headers["content-type"]?.split(";")[0] ?? null;
  let body = bytes.toString();
  if (contentType === "application/json" && body) body = JSON.parse(body);
  if (contentType === "multipart/form-data") {
    const form = await new Response(bytes, { headers: { "content-type": headers["content-type"] } }).formData();
    body = await Promise.all(
      [...form].map(async ([name, value]) => (value instanceof File ? [name, value.name, await value.text()] : [name, value])),
    );
  }
  return { method, url, contentType, body, headers: Object.fromEntries(ECHOED_HEADERS.map((name) => [name, headers[name]])) };
}

function sendJson(response, status, value, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));
}

function sendEvents(response, events) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
  response.end();
}

/** Returns true for every second request with `key`, so that each run of a handler retries once. */
function shouldFail(key) {
  return !failedKeys.delete(key) && Boolean(failedKeys.add(key));
}

function verifyS3Signature({ method, url, headers }, bytes) {
  const [, scope, signedHeaders, signature] = /Credential=[^/]+\/(\S+), SignedHeaders=(\S+), Signature=(\w+)/.exec(headers.authorization);
  const [path, query = ""] = url.split("?");
  const canonicalHeaders = signedHeaders
    .split(";")
    .map((name) => `${name}:${headers[name]}\n`)
    .join("");
  const canonicalRequest = [method, path, query.split("&").sort().join("&"), canonicalHeaders, signedHeaders, hashSha256(bytes)].join("\n");
  const signedText = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hashSha256(canonicalRequest)].join("\n");
  const digest = [...scope.split("/"), signedText].reduce(
    (key, part) => createHmac("sha256", key).update(part).digest(),
    `AWS4${S3_SECRET_KEY}`,
  );
  return digest.toString("hex") === signature;
}

const TOKENS = ["Grü", "ße ", "🌍"];

/** Each key is the first segment of a path. */
const routes = {
  openai({ response, echo }) {
    if (echo.body.model === "absent") return sendJson(response, 404, { error: { message: "No such model", code: "model_not_found" } });
    if (!echo.body.stream)
      return sendJson(response, 200, { id: "c1", choices: [{ message: { role: "assistant", content: "Hello" } }], echo });
    sendEvents(
      response,
      TOKENS.map((content) => ({ id: "c2", choices: [{ index: 0, delta: { content } }] })),
    );
  },
  anthropic({ response, echo }) {
    if (echo.body.model === "absent")
      return sendJson(response, 404, { type: "error", error: { type: "not_found_error", message: "No such model" } });
    const message = { id: "m1", type: "message", role: "assistant", content: [], usage: { input_tokens: 3, output_tokens: 0 } };
    if (!echo.body.stream) return sendJson(response, 200, { ...message, content: [{ type: "text", text: "Hello" }], echo });
    sendEvents(response, [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
      ...TOKENS.map((text) => ({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } })),
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 3 } },
      { type: "message_stop" },
    ]);
  },
  // Stripe's client has no option for a path prefix.
  v1({ response, echo, url }) {
    if (url.pathname === "/v1/payment_intents")
      return sendJson(response, 402, { error: { type: "card_error", code: "card_declined", message: "Declined" } });
    if (echo.method === "POST") return sendJson(response, 200, { id: "cus_1", object: "customer", echo });
    const isFirstPage = !url.searchParams.has("starting_after");
    sendJson(response, 200, { object: "list", has_more: isFirstPage, data: [{ id: isFirstPage ? "in_1" : "in_2", echo }] });
  },
  bucket({ request, response, url, bytes }) {
    const sendXml = (status, xml) => response.writeHead(status, { "content-type": "application/xml" }).end(xml);
    if (!verifyS3Signature(request, bytes)) return sendXml(403, "<Error><Code>SignatureDoesNotMatch</Code></Error>");
    const key = decodeURIComponent(url.pathname.slice("/bucket/".length));
    if (request.method === "PUT") {
      const headers = Object.entries(request.headers).filter(([name]) => /^(x-amz-(meta|checksum)-|content-type)/.test(name));
      s3Objects.set(key, { bytes, headers: Object.fromEntries(headers) });
      return response.writeHead(200, { etag: `"${hashSha256(bytes)}"` }).end();
    }
    if (!key) {
      const contents = [...s3Objects].map(
        ([name, object]) =>
          `<Contents><Key>${name}</Key><Size>${object.bytes.length}</Size><LastModified>2024-03-01T12:00:00Z</LastModified></Contents>`,
      );
      return sendXml(200, `<?xml version="1.0" encoding="UTF-8"?><ListBucketResult>${contents.join("")}</ListBucketResult>`);
    }
    if (!s3Objects.has(key)) return sendXml(404, "<Error><Code>NoSuchKey</Code><Message>The key does not exist</Message></Error>");
    response.writeHead(200, s3Objects.get(key).headers).end(s3Objects.get(key).bytes);
  },
  github({ response, echo, url }) {
    if (url.pathname.endsWith("/absent")) return sendJson(response, 404, { message: "Not Found" });
    if (echo.method === "POST") return sendJson(response, 201, { number: 7, echo });
    if (url.searchParams.has("page")) return sendJson(response, 200, [{ number: 2, echo }]);
    sendJson(response, 200, [{ number: 1, echo }], { link: `<${url.href}&page=2>; rel="next"` });
  },
  supabase({ response, echo, url }) {
    if (url.pathname.endsWith("/absent")) return sendJson(response, 404, { code: "42P01", message: "relation does not exist" });
    if (url.pathname.includes("/storage/")) return sendJson(response, 200, { Id: JSON.stringify(echo), Key: "reports/a.txt" });
    sendJson(response, 200, [{ id: 1, echo }], { "content-range": "0-0/42" });
  },
  resend({ response, echo }) {
    if (echo.body.to === "invalid")
      return sendJson(response, 422, { name: "validation_error", statusCode: 422, message: "Invalid `to` field" });
    sendJson(response, 200, { id: "e1", echo });
  },
  slack({ response, echo }) {
    const parameters = new URLSearchParams(echo.body);
    if (parameters.get("channel") === "absent") return sendJson(response, 200, { ok: false, error: "channel_not_found" });
    sendJson(response, 200, { ok: true, echo, response_metadata: { next_cursor: parameters.has("cursor") ? "" : "page2" } });
  },
  graphql({ response, echo }) {
    sendJson(response, 200, echo.body.query.includes("absent") ? { errors: [{ message: "Unknown field" }] } : { data: { echo } });
  },
  echo: ({ response, echo }) => sendJson(response, 200, echo),
  redirect: ({ response }) => response.writeHead(302, { location: "/echo?redirected" }).end(),
  gzip: ({ response }) => response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync("row\n".repeat(50))),
  retry: ({ response, echo }) => sendJson(response, shouldFail(echo.url) ? 503 : 200, echo),
  // The client's timeout ends this request.
  pending() {},
};

export default async function handleRequest(request, response) {
  const [url, bytes] = [new URL(request.url, `http://${request.headers.host}`), await buffer(request)];
  const route = routes[url.pathname.split("/")[1]];
  if (!route) return sendJson(response, 404, { message: "Not Found" });
  route({ request, response, url, bytes, echo: await describeRequest(request, bytes) });
}
