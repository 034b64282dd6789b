import { loadNative } from "../../kernel/api.ts";
import { defineInterface, getByteView } from "./web/webidl.ts";

type ChunkDecoder = (chunk: Uint8Array, isLast: boolean) => string | undefined;

const { encodeUtf8, decodeUtf8, getEncodingName, createDecoder } = loadNative<{
  encodeUtf8(text: string): Uint8Array<ArrayBuffer>;
  /** Replaces malformed sequences with U+FFFD, and keeps a byte order mark. */
  decodeUtf8(bytes: Uint8Array): string;
  getEncodingName(label: string): string | undefined;
  createDecoder(label: string, isFatal: boolean, keepsBom: boolean): ChunkDecoder;
}>("encoding");

export class TextEncoder {
  get encoding(): string {
    return "utf-8";
  }

  encode(input: unknown = ""): Uint8Array<ArrayBuffer> {
    return encodeUtf8(`${input}`);
  }

  encodeInto(source: string, destination: Uint8Array): TextEncoderEncodeIntoResult {
    if (typeof source !== "string") throw new TypeError("source must be a string");
    if (!(destination instanceof Uint8Array)) throw new TypeError("destination must be a Uint8Array");
    const bytes = encodeUtf8(source.slice(0, destination.length));
    let written = Math.min(bytes.length, destination.length);
    // A continuation byte at the limit means that its code point does not fit.
    while ((bytes[written] & 0xc0) === 0x80) written--;
    const prefix = bytes.subarray(0, written);
    destination.set(prefix);
    return { read: decodeUtf8(prefix).length, written };
  }
}

export class TextDecoder {
  readonly #encoding: string;
  readonly #isFatal: boolean;
  readonly #keepsBom: boolean;
  #streamDecoder: ChunkDecoder | undefined;

  constructor(label: unknown = "utf-8", options?: TextDecoderOptions) {
    const encoding = label === "utf-8" ? label : getEncodingName(`${label}`)?.toLowerCase();
    if (!encoding) throw Object.assign(new RangeError(`The "${label}" encoding is not supported`), { code: "ERR_ENCODING_NOT_SUPPORTED" });
    this.#encoding = encoding;
    this.#isFatal = Boolean(options?.fatal);
    this.#keepsBom = Boolean(options?.ignoreBOM);
  }

  get encoding(): string {
    return this.#encoding;
  }

  get fatal(): boolean {
    return this.#isFatal;
  }

  get ignoreBOM(): boolean {
    return this.#keepsBom;
  }

  decode(input: AllowSharedBufferSource = new Uint8Array(), options?: TextDecodeOptions): string {
    const bytes = input instanceof Uint8Array ? input : getByteView(input);
    if (!bytes) throw Object.assign(new TypeError("input must be an ArrayBuffer or an ArrayBufferView"), { code: "ERR_INVALID_ARG_TYPE" });
    const isLast = !options?.stream;
    if (isLast && !this.#streamDecoder && !this.#isFatal && this.#encoding === "utf-8") {
      return decodeUtf8(!this.#keepsBom && bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? bytes.subarray(3) : bytes);
    }
    const decodeChunk = this.#streamDecoder ?? createDecoder(this.#encoding, this.#isFatal, this.#keepsBom);
    this.#streamDecoder = isLast ? undefined : decodeChunk;
    const text = decodeChunk(bytes, isLast);
    if (text !== undefined) return text;
    const message = `The encoded data was not valid for encoding ${this.#encoding}`;
    throw Object.assign(new TypeError(message), { code: "ERR_ENCODING_INVALID_ENCODED_DATA" });
  }
}

defineInterface(TextEncoder, "TextEncoder");
defineInterface(TextDecoder, "TextDecoder");
