// Mocks the APIs that the handlers call. Other paths are those of the HTTP tests.

import { text } from "node:stream/consumers";
import handleHttpRequest from "../scripts/python_http.server.js";

const objects = new Map();

function sendJson(response, value, status = 200) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}

async function handleStripe(request, response) {
  if (request.method === "GET") return sendJson(response, { error: { type: "invalid_request_error", message: "No such customer" } }, 404);
  const form = new URLSearchParams(await text(request));
  const metadata = { plan: form.get("metadata[plan]"), key: request.headers["idempotency-key"] };
  sendJson(response, { id: "cus_1", object: "customer", email: form.get("email"), metadata });
}

async function handleSlack(request, response) {
  const message = JSON.parse(await text(request));
  sendJson(response, message.channel === "absent" ? { ok: false, error: "channel_not_found" } : { ok: true, ts: "1.2", message });
}

async function handleOpenAi(request, response) {
  const { model, messages, stream } = JSON.parse(await text(request));
  const content = `Re: ${messages.at(-1).content}`;
  const completion = { id: "chat_1", created: 1, model };
  if (!stream) return sendJson(response, { ...completion, choices: [{ index: 0, finish_reason: "stop", message: { role: "assistant", content } }] });
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const word of content.split(" ")) response.write(`data: ${JSON.stringify({ ...completion, choices: [{ index: 0, delta: { content: word } }] })}\n\n`);
  response.end("data: [DONE]\n\n");
}

async function handleS3(request, response, pathname) {
  if (!request.headers.authorization?.startsWith("AWS4-HMAC-SHA256 ")) return response.writeHead(403).end();
  if (request.method === "PUT") objects.set(pathname, await text(request));
  if (!objects.has(pathname)) return response.writeHead(404).end("<Error><Code>NoSuchKey</Code></Error>");
  const body = request.method === "PUT" ? "" : objects.get(pathname);
  response.writeHead(200, { etag: '"1"', "content-length": Buffer.byteLength(body) }).end(body);
}

const apis = { stripe: handleStripe, slack: handleSlack, openai: handleOpenAi, bucket: handleS3 };

export default function handleRequest(request, response) {
  const { pathname } = new URL(request.url, "http://localhost");
  return (apis[pathname.split("/")[1]] ?? handleHttpRequest)(request, response, pathname);
}
