import MIMEType from "whatwg-mimetype/lib/mime-type.js";
import { requireBuiltin } from "../../../kernel/api.ts";
import type { Blob } from "../blob.ts";
import type { FormData } from "../form-data.ts";
import { URLSearchParams } from "../url.ts";
import { createByteStream, createStreamFromBytes, decodeStream, decodeUtf8, decodeUtf8WithoutBom, PARSE_MULTIPART } from "../web/internals.ts";
import { defineInterface } from "../web/webidl.ts";
import type { Body } from "./body.ts";
import type { Headers } from "./headers.ts";

export interface MessageState {
  headers: Headers;
  body: Body | null;
}

/** The members that `Request` and `Response` have in common. */
export class Message {
  readonly #state: MessageState;

  constructor(state: MessageState) {
    this.#state = state;
  }

  get headers(): Headers {
    return this.#state.headers;
  }

  get body(): ReadableStream<Uint8Array<ArrayBuffer>> | null {
    return this.#state.body?.getStream() ?? null;
  }

  get bodyUsed(): boolean {
    return this.#state.body?.isUsed ?? false;
  }

  #readBytes(): Promise<Uint8Array<ArrayBuffer>> {
    return this.#state.body?.readAll() ?? Promise.resolve(new Uint8Array());
  }

  #parseContentType(): MIMEType | null {
    return MIMEType.parse(this.#state.headers.get("content-type") ?? "");
  }

  bytes(): Promise<Uint8Array<ArrayBuffer>> {
    return this.#readBytes();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return (await this.#readBytes()).buffer;
  }

  async text(): Promise<string> {
    return decodeUtf8WithoutBom(await this.#readBytes());
  }

  textStream(): ReadableStream<string> {
    const { body } = this.#state;
    return decodeStream(body ? createByteStream(body.consume()) : createStreamFromBytes(new Uint8Array()));
  }

  async json(): Promise<unknown> {
    return JSON.parse(decodeUtf8WithoutBom(await this.#readBytes()));
  }

  async blob(): Promise<Blob> {
    const { Blob } = requireBuiltin<typeof import("../blob.ts")>("globals/blob");
    return new Blob([await this.#readBytes()], { type: this.#parseContentType()?.toString() });
  }

  async formData(): Promise<FormData> {
    const { FormData } = requireBuiltin<typeof import("../form-data.ts")>("globals/form-data");
    const bytes = await this.#readBytes();
    const type = this.#parseContentType();
    if (type?.essence === "application/x-www-form-urlencoded") {
      const form = new FormData();
      // The prefix keeps a leading question mark in the first name.
      for (const [name, value] of new URLSearchParams(`?${decodeUtf8(bytes)}`)) form.append(name, value);
      return form;
    }
    const boundary = type?.essence === "multipart/form-data" && type.parameters.get("boundary");
    if (!boundary)
      throw new TypeError(`content-type must be application/x-www-form-urlencoded or multipart/form-data with a boundary, not ${type}`);
    try {
      return FormData[PARSE_MULTIPART](bytes, boundary);
    } catch (cause) {
      throw new TypeError("Failed to parse body as FormData.", { cause });
    }
  }
}

defineInterface(Message, "Body");
