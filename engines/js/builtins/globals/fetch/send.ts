/** The standard's `fetch` algorithm. */

import { requireJob } from "../../../kernel/api.ts";
import { URL } from "../url.ts";
import { decodeUtf8 } from "../web/internals.ts";
import { Body } from "./body.ts";
import { fetchDataUrl } from "./data-url.ts";
import { createFetchError, Exchange, getAbortReason } from "./exchange.ts";
import { createImmutableHeaders, type HeaderEntry, listHeaders } from "./headers.ts";
import { createRequestState, type Init, type RequestState } from "./request.ts";
import { createResponse, NULL_BODY_STATUSES, REDIRECT_STATUSES, type Response } from "./response.ts";

const MAX_REDIRECTS = 20;
/** These headers describe the connection, which the host manages. */
const FORBIDDEN_HEADERS = new Set([
  "connection",
  "host",
  "http2-settings",
  "keep-alive",
  "proxy-authenticate",
  "proxy-authorization",
  "proxy-connection",
  "te",
  "transfer-encoding",
  "upgrade",
]);
const BODY_HEADERS = ["content-encoding", "content-language", "content-length", "content-location", "content-type"];

function throwFetchError(message: string): never {
  throw createFetchError(new Error(message));
}

function removeFragment({ href }: URL): string {
  return href.split("#", 1)[0];
}

function createHeaderList({ headers, body, options: { cache } }: RequestState): HeaderEntry[] {
  // Only the script can know the length of a stream.
  const isStream = body !== null && !body.bytes;
  const entries = listHeaders(headers).filter((entry) => !FORBIDDEN_HEADERS.has(entry[0]) && (isStream || entry[0] !== "content-length"));
  if (body?.bytes) entries.push(["content-length", `${body.bytes.length}`]);
  if (!headers.has("accept")) entries.push(["accept", "*/*"]);
  const bypassesCache = cache === "no-store" || cache === "reload";
  if (bypassesCache && !headers.has("pragma")) entries.push(["pragma", "no-cache"]);
  if ((bypassesCache || cache === "no-cache") && !headers.has("cache-control"))
    entries.push(["cache-control", bypassesCache ? "no-cache" : "max-age=0"]);
  return entries;
}

function applyRedirect(request: RequestState, status: number, location: string): void {
  const decodedLocation = decodeUtf8(Uint8Array.from(location, (character) => character.charCodeAt(0)));
  const url = URL.parse(decodedLocation, request.url) ?? throwFetchError(`the redirect's location "${decodedLocation}" is not a URL`);
  if (url.username || url.password) throwFetchError("the redirect's location contains credentials");
  if (status !== 303 && request.body && !request.body.bytes) throwFetchError(`cannot send a streamed body again after status ${status}`);
  const { method, headers } = request;
  if (status === 303 ? method !== "GET" && method !== "HEAD" : status < 303 && method === "POST") {
    request.method = "GET";
    request.body = null;
    for (const name of BODY_HEADERS) headers.delete(name);
  }
  if (url.origin !== request.url.origin) for (const name of ["authorization", "cookie"]) headers.delete(name);
  request.url = url;
}

export async function fetchResource(input: unknown, init?: Init): Promise<Response> {
  const request = createRequestState(input, init);
  const { signal, options } = request;
  if (options.integrity) throw new TypeError("the integrity option of fetch is not supported. Hash the body with crypto.subtle.digest");
  if (options.referrer && options.referrer !== "about:client")
    throw new TypeError("the referrer option of fetch is not supported. Set the referer header");

  for (let redirectCount = 0; redirectCount <= MAX_REDIRECTS; redirectCount++) {
    if (signal?.aborted) throw getAbortReason(signal);
    const { method, body } = request;
    const { protocol } = request.url;
    const url = removeFragment(request.url);
    if (protocol === "data:" && !redirectCount) return fetchDataUrl(url, method);
    if (protocol !== "https:" && protocol !== "http:") throwFetchError(`the URL's scheme must be http: or https:, not ${protocol}`);

    requireJob("sends an HTTP request");
    const exchange = new Exchange(signal);
    const head = await exchange.send(method, url, createHeaderList(request), body?.bytes ?? body?.consume());
    const { status } = head;
    const headers = createImmutableHeaders(head.headers);
    if (REDIRECT_STATUSES.includes(status) && options.redirect !== "manual") {
      const location = headers.get("location");
      if (options.redirect === "error") {
        exchange.close();
        throwFetchError(`unexpected redirect with status ${status}`);
      }
      if (location !== null && head.may_redirect) {
        exchange.close();
        applyRedirect(request, status, location);
        continue;
      }
    }

    const hasBody = method !== "HEAD" && !NULL_BODY_STATUSES.includes(status);
    if (hasBody) exchange.readAhead();
    else exchange.close();
    const responseBody = hasBody ? new Body({ source: exchange }) : null;
    return createResponse({
      type: "basic",
      url,
      redirected: redirectCount > 0,
      status,
      statusText: head.status_text,
      headers,
      body: responseBody,
    });
  }
  throwFetchError(`more than ${MAX_REDIRECTS} redirects`);
}
