/** Extends the standard `fetch`, both in the sandbox and in a `Test`. */

import { parseJson } from "./json.ts";

const BYTE_ORDER_MARKS = { "utf-8": [0xef, 0xbb, 0xbf], "utf-16le": [0xff, 0xfe], "utf-16be": [0xfe, 0xff] };

/** Sends a URL's credentials as Basic authentication, and decodes response text by its charset. */
export function extendFetch(send: typeof fetch): typeof fetch {
  return async (input, init) => {
    const original = input instanceof Request ? input : undefined;
    const url = new URL(original?.url ?? String(input));
    if (!url.username && !url.password) return extendResponse(await send(input, init));

    const headers = new Headers(init?.headers ?? original?.headers);
    const credentials = `${url.username}:${url.password}`;
    const bytes = credentials.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
    if (!headers.has("authorization")) headers.set("authorization", `Basic ${btoa(bytes)}`);
    url.username = url.password = "";
    const inherited = original && { method: original.method, body: original.body, signal: original.signal, redirect: original.redirect };
    return extendResponse(await send(url.href, { ...inherited, ...init, headers }));
  };
}

function extendResponse(response: Response): Response {
  const text = async () => decodeText(new Uint8Array(await response.arrayBuffer()), response.headers.get("content-type"));
  const json = async () => parseJson(await text(), { roundFractions: true });
  const { clone } = Response.prototype;
  return Object.assign(response, { text, json }, clone && { clone: () => extendResponse(clone.call(response)) });
}

function decodeText(bytes: Uint8Array, contentType: string | null): string {
  const byteOrderMark = Object.entries(BYTE_ORDER_MARKS).find(([, mark]) => mark.every((byte, index) => bytes[index] === byte));
  const charset = byteOrderMark?.[0] ?? /;\s*charset="?([^";\s]+)/i.exec(contentType ?? "")?.[1];
  try {
    return new TextDecoder(charset).decode(bytes);
  } catch (error) {
    // An unknown charset, such as "binary".
    if (error instanceof RangeError) return new TextDecoder().decode(bytes);
    throw error;
  }
}
