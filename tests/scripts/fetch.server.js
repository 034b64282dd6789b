import { createHash } from "node:crypto";
import { buffer } from "node:stream/consumers";

const ECHOED_HEADERS = ["accept", "authorization", "cache-control", "content-length", "content-type", "cookie", "x-custom"];

const routes = {
  async "/echo"(request, response) {
    const body = await buffer(request);
    const headers = Object.fromEntries(ECHOED_HEADERS.map((name) => [name, request.headers[name]]));
    response.end(
      JSON.stringify({
        method: request.method,
        headers,
        body: body.length > 1000 ? createHash("sha256").update(body).digest("hex") : `${body}`,
      }),
    );
  },
  "/mirror"(request, response) {
    return buffer(request).then((body) => response.setHeader("content-type", request.headers["content-type"]).end(body));
  },
  async "/status"(request, response, query) {
    await buffer(request);
    response.writeHead(Number(query.get("code")), query.has("location") ? { location: query.get("location") } : {}).end("text");
  },
  "/loop": (_request, response) => response.writeHead(302, { location: "/loop" }).end(),
  "/cookies": (_request, response) => response.setHeader("set-cookie", ["a=1", "b=2"]).setHeader("x-custom", ["c", "d"]).end(),
  "/malformed": (_request, response) => response.end(Uint8Array.of(0x61, 0xff)),
  "/large": (_request, response) => response.end("0123456789".repeat(50_000)),
  "/no-response"() {},
  "/unfinished": (_request, response) => response.write("first"),
  "/truncated": (_request, response) => response.writeHead(200, { "content-length": 100 }).write("first", () => response.socket.end()),
};

export default async function handleRequest(request, response) {
  const { pathname, searchParams } = new URL(request.url, "http://localhost");
  try {
    await routes[pathname](request, response, searchParams);
  } catch {
    // The client aborted its upload.
    response.destroy();
  }
}
