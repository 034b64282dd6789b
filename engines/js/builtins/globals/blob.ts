import { BLOB_BYTES, createStreamFromBytes, decodeStream, decodeUtf8WithoutBom, encodeUtf8 } from "./web/internals.ts";
import { concatenateBytes, defineInterface, getByteView, isObject, toUsvString } from "./web/webidl.ts";

export class Blob {
  readonly #bytes: Uint8Array<ArrayBuffer>;
  readonly #type: string;

  constructor(parts: Iterable<unknown> = [], options?: BlobPropertyBag) {
    if (!isObject(parts) || !(Symbol.iterator in parts)) throw new TypeError("the parts of a Blob must be a sequence");
    const encodeText = (text: string) => encodeUtf8(options?.endings === "native" ? text.replace(/\r\n?/g, "\n") : text);
    const getBytes = (part: unknown) => (isObject(part) && #bytes in part ? part.#bytes : (getByteView(part) ?? encodeText(`${part}`)));
    this.#bytes = concatenateBytes(Array.from(parts, getBytes));
    const type = options?.type === undefined ? "" : `${options.type}`;
    this.#type = /[^ -~]/.test(type) ? "" : type.toLowerCase();
  }

  get [BLOB_BYTES](): Uint8Array<ArrayBuffer> {
    return this.#bytes;
  }

  get size(): number {
    return this.#bytes.length;
  }

  get type(): string {
    return this.#type;
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  stream(): ReadableStream<Uint8Array<ArrayBuffer>> {
    return createStreamFromBytes(this.#bytes);
  }

  textStream(): ReadableStream<string> {
    return decodeStream(this.stream());
  }

  async text(): Promise<string> {
    return decodeUtf8WithoutBom(this.#bytes);
  }

  async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    return this.#bytes.slice();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return this.#bytes.slice().buffer;
  }
}

export class File extends Blob {
  readonly #name: string;
  readonly #lastModified: number;

  constructor(parts: Iterable<unknown>, name: string, options?: FilePropertyBag) {
    if (name === undefined) throw new TypeError("the name of a File must be specified");
    super(parts, options);
    this.#name = toUsvString(name);
    this.#lastModified = options?.lastModified === undefined ? Date.now() : Number(options.lastModified) || 0;
  }

  get name(): string {
    return this.#name;
  }

  get lastModified(): number {
    return this.#lastModified;
  }
}

defineInterface(Blob, "Blob");
defineInterface(File, "File");
