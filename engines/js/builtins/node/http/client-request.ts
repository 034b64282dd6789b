/** Buffers the request's body, and sends it with `fetch` when it ends. */

import { Buffer } from "node:buffer";
import { Writable } from "node:stream";
import { fetch } from "../../globals/fetch.ts";
import { createAbortError, createError, createUnsupportedError } from "../shared/errors.ts";
import { IncomingMessage } from "./incoming-message.ts";
import { createUrl, parseParameters, validateConnectionOptions, validateHeaderName, validateHeaderValue } from "./options.ts";
import { Socket } from "./socket.ts";

type HeaderValue = string | number | readonly string[];
type Callback = (error?: Error | null) => void;

export class ClientRequest extends Writable {
  socket = new Socket();
  aborted = false;
  reusedSocket = false;
  headersSent = false;
  res: IncomingMessage | null = null;
  method: string;
  protocol: string;
  host: string;
  path: string;
  readonly #url: URL;
  readonly #headers = new Map<string, HeaderValue>();
  readonly #chunks: Uint8Array[] = [];
  readonly #controller = new AbortController();

  constructor(...parameters: unknown[]) {
    // The request stays open until its response ends.
    super({ autoDestroy: false });
    const [options, callback] = parseParameters(parameters);
    const { headers, auth, timeout, signal } = options;
    validateConnectionOptions(options);
    this.method = (options.method || "GET").toUpperCase();
    validateHeaderName(this.method, "Method");
    this.protocol = Object(options._defaultAgent).protocol ?? "http:";
    this.#url = createUrl(options, this.protocol);
    this.host = this.#url.hostname;
    this.path = options.path || "/";

    if (Array.isArray(headers)) {
      const items = headers.flat();
      for (let index = 0; index < items.length; index += 2) this.appendHeader(items[index], items[index + 1]);
    } else {
      for (const [name, value] of Object.entries(headers ?? {})) this.setHeader(name, value as HeaderValue);
    }
    if (!this.hasHeader("host")) this.setHeader("host", this.#url.host);
    if (auth && !this.hasHeader("authorization")) this.setHeader("authorization", `Basic ${Buffer.from(auth).toString("base64")}`);

    if (callback) this.once("response", callback);
    if (timeout) this.setTimeout(timeout);
    if (signal) this.#observeSignal(signal);
    this.socket.on("timeout", () => (this.emit("timeout"), this.res?.emit("timeout")));
    this.socket.once("destroy", (error) => this.destroy(error));
    process.nextTick(() => this.destroyed || this.emit("socket", this.socket));
  }

  #observeSignal(signal: AbortSignal): void {
    const onAbort = () => this.destroy(createAbortError(signal));
    if (signal.aborted) return void onAbort();
    signal.addEventListener("abort", onAbort);
    this.socket.once("close", () => signal.removeEventListener("abort", onAbort));
  }

  setHeader(name: string, value: HeaderValue): this {
    if (this.headersSent) throw createError(Error, "ERR_HTTP_HEADERS_SENT", "Cannot set headers after they are sent to the client");
    validateHeaderName(name);
    validateHeaderValue(name, value);
    this.#headers.set(name.toLowerCase(), value);
    return this;
  }

  appendHeader(name: string, value: HeaderValue): this {
    return this.setHeader(name, [this.getHeader(name) ?? [], value].flat().map(String));
  }

  getHeader = (name: string) => this.#headers.get(name.toLowerCase());
  hasHeader = (name: string) => this.#headers.has(name.toLowerCase());
  removeHeader = (name: string) => void this.#headers.delete(name.toLowerCase());
  getHeaderNames = () => [...this.#headers.keys()];
  getHeaders = () => Object.fromEntries(this.#headers);
  setNoDelay(): void {}
  setSocketKeepAlive(): void {}
  flushHeaders(): void {}

  setTimeout(timeoutMs: number, callback?: () => void): this {
    if (callback) this.once("timeout", callback);
    this.socket.setTimeout(timeoutMs);
    return this;
  }

  abort(): void {
    if (!this.aborted) process.nextTick(() => this.emit("abort"));
    this.aborted = true;
    this.destroy();
  }

  override _write(chunk: Uint8Array, _encoding: string, callback: Callback): void {
    // The caller may reuse its buffer after the callback.
    this.#chunks.push(Buffer.from(chunk));
    this.socket.restartTimer();
    callback();
  }

  override _final(callback: Callback): void {
    this.headersSent = true;
    this.#sendRequest().then(
      (response) => process.nextTick(() => this.#emitResponse(response)),
      (error) => this.destroy(error.cause instanceof Error ? error.cause : error),
    );
    callback();
  }

  async #sendRequest(): Promise<Response> {
    const [url, host] = [this.#url, this.getHeader("host")];
    if (host && URL.parse(`${url.protocol}//${host}`)?.host !== url.host) {
      throw createUnsupportedError(`A host header "${host}" that differs from the request's host "${url.host}"`);
    }
    if (this.hasHeader("upgrade")) throw createUnsupportedError("An HTTP request with an upgrade header");
    const headers = [...this.#headers].map(([name, value]) => [name, [value].flat().join(name === "cookie" ? "; " : ", ")]);
    const body = Buffer.concat(this.#chunks.splice(0));
    const { signal } = this.#controller;
    return fetch(url, { method: this.method, headers: Object.fromEntries(headers), body: body.length ? body : null, redirect: "manual", signal });
  }

  #emitResponse(response: Response): void {
    if (this.destroyed) return;
    this.socket.restartTimer();
    this.res = Object.assign(new IncomingMessage(this.socket, response), { req: this });
    if (!this.emit("response", this.res)) this.res.resume();
  }

  override _destroy(error: Error | null, callback: Callback): void {
    const isComplete = this.res?.complete;
    if (!isComplete) this.#controller.abort();
    this.socket.destroy();
    callback(error ?? (this.res ? null : createError(Error, "ECONNRESET", "socket hang up")));
    if (!isComplete) this.res?.destroy(createError(Error, "ECONNRESET", "aborted"));
  }
}
