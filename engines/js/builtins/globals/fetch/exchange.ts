/** One request and its response, as operations of the host. */

import { callHost, startOperation } from "../../../kernel/api.ts";
import type { ChunkSource } from "../web/internals.ts";
import type { HeaderEntry } from "./headers.ts";

type Bytes = Uint8Array<ArrayBuffer>;

export interface ResponseHead {
  status: number;
  status_text: string;
  headers: HeaderEntry[];
  may_redirect: boolean;
}

/** The host's limit for the payload of one operation. */
const MAX_CHUNK_BYTES = 64 * 1024;
/** A body of up to this size releases its exchange even if the script never reads it. */
const READ_AHEAD_BYTES = 64 * 1024;

let lastId = 0;

export function createFetchError(cause: unknown): TypeError {
  return new TypeError(`fetch failed: ${cause instanceof Error ? cause.message : String(cause)}`, { cause });
}

export function getAbortReason(signal: AbortSignal): unknown {
  return signal.reason === undefined ? new DOMException("This operation was aborted", "AbortError") : signal.reason;
}

function ignoreError(): void {}

export class Exchange implements ChunkSource {
  readonly #id = ++lastId;
  readonly #signal: AbortSignal | null;
  readonly #onAbort: (() => void) | undefined;
  readonly #chunks: Bytes[] = [];
  #bufferedBytes = 0;
  #isReading = false;
  #isClosed = false;
  #failure: { error: unknown } | undefined;
  /** The pending call of `send` or `readChunk`. */
  #waiter: { resolve(value: never): void; reject(error: unknown): void } | undefined;
  /** The request's body, until all of it is sent. */
  #upload: ChunkSource | undefined;

  constructor(signal: AbortSignal | null) {
    this.#signal = signal;
    if (signal) this.#onAbort = () => this.#fail(getAbortReason(signal));
  }

  send(method: string, url: string, headers: HeaderEntry[], body: Bytes | ChunkSource | undefined): Promise<ResponseHead> {
    return new Promise((resolve, reject) => {
      const payload = body instanceof Uint8Array && body.length <= MAX_CHUNK_BYTES ? body : undefined;
      const request = { exchange: this.#id, method, url, headers, streams_body: body !== payload };
      this.#waiter = { resolve, reject };
      startOperation<ResponseHead>({ http_send: request }, payload).then(
        (completion) => this.#resolveWaiter(completion[0]),
        (error) => this.#fail(createFetchError(error)),
      );
      if (this.#onAbort) this.#signal?.addEventListener("abort", this.#onAbort);
      if (body && !payload) this.#writeBody(body).catch((error) => this.#fail(createFetchError(error)));
    });
  }

  async #writeBody(body: Bytes | ChunkSource): Promise<void> {
    if (body instanceof Uint8Array) {
      if (!(await this.#writeChunk(body))) return;
    } else {
      this.#upload = body;
      for (let chunk; (chunk = await body.readChunk());) if (!(await this.#writeChunk(chunk))) return;
      this.#upload = undefined;
    }
    await this.#writePayload(new Uint8Array());
  }

  async #writeChunk(chunk: Bytes): Promise<boolean> {
    for (let offset = 0; offset < chunk.length; offset += MAX_CHUNK_BYTES) {
      if (!(await this.#writePayload(chunk.subarray(offset, offset + MAX_CHUNK_BYTES)))) return false;
    }
    return !this.#isClosed;
  }

  /** Returns false if the host accepts no more. That is no error, because the server may have responded early. */
  async #writePayload(payload: Bytes): Promise<boolean> {
    return (
      !this.#isClosed &&
      startOperation({ http_write: this.#id }, payload).then(
        () => true,
        () => false,
      )
    );
  }

  #resolveWaiter(value: ResponseHead | Bytes | undefined): void {
    this.#waiter?.resolve(value as never);
    this.#waiter = undefined;
  }

  readAhead(): void {
    if (this.#isReading || this.#isClosed || this.#bufferedBytes > READ_AHEAD_BYTES) return;
    this.#isReading = true;
    startOperation({ http_read: this.#id }).then(
      (completion) => this.#receiveChunk(completion[1]),
      (error) => this.#fail(createFetchError(error)),
    );
  }

  #receiveChunk(chunk: Bytes | undefined): void {
    this.#isReading = false;
    if (!chunk) return this.close();
    if (this.#waiter) {
      this.#resolveWaiter(chunk);
    } else {
      this.#chunks.push(chunk);
      this.#bufferedBytes += chunk.length;
    }
    this.readAhead();
  }

  readChunk(): Promise<Bytes | undefined> {
    return new Promise((resolve, reject) => {
      if (this.#signal?.aborted) return reject(getAbortReason(this.#signal));
      const chunk = this.#chunks.shift();
      this.#bufferedBytes -= chunk?.length ?? 0;
      if (chunk) resolve(chunk);
      else if (this.#failure) reject(this.#failure.error);
      else if (this.#isClosed) resolve(undefined);
      else this.#waiter = { resolve, reject };
      this.readAhead();
    });
  }

  cancel(): void {
    this.close();
  }

  #fail(error: unknown): void {
    if (this.#isClosed) return;
    this.#failure = { error };
    this.#waiter?.reject(error);
    this.close();
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    callHost({ http_close: this.#id });
    this.#resolveWaiter(undefined);
    if (this.#onAbort) this.#signal?.removeEventListener("abort", this.#onAbort);
    if (this.#upload) Promise.try(() => this.#upload?.cancel?.(this.#failure?.error)).catch(ignoreError);
  }
}
