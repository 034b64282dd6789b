import MIMEType from "whatwg-mimetype/lib/mime-type.js";
import { Body } from "./body.ts";
import { createFetchError } from "./exchange.ts";
import { createImmutableHeaders } from "./headers.ts";
import { createResponse, type Response } from "./response.ts";

/** `url` is serialized, and so contains only ASCII. */
function parseDataUrl(url: string): { type: string; bytes: Uint8Array<ArrayBuffer> } {
  const commaIndex = url.indexOf(",");
  if (commaIndex < 0) throw new Error("the data: URL has no comma");
  const metadata = url.slice("data:".length, commaIndex).trim();
  const type = metadata.replace(/; *base64$/i, "");
  const latin1 = url.slice(commaIndex + 1).replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  return {
    type: MIMEType.parse(type.startsWith(";") ? `text/plain${type}` : type)?.toString() ?? "text/plain;charset=US-ASCII",
    bytes: Uint8Array.fromBase64(type === metadata ? btoa(latin1) : latin1),
  };
}

export function fetchDataUrl(url: string, method: string): Response {
  try {
    const { type, bytes } = parseDataUrl(url);
    const headers = createImmutableHeaders([["content-type", type]]);
    const body = method === "HEAD" ? null : new Body({ bytes });
    return createResponse({ type: "basic", url, redirected: false, status: 200, statusText: "OK", headers, body });
  } catch (error) {
    throw createFetchError(error);
  }
}
