import { type ChunkSource, createByteStream, createStreamFromBytes } from "../web/internals.ts";
import { concatenateBytes } from "../web/webidl.ts";

type Bytes = Uint8Array<ArrayBuffer>;

interface Content {
  /** The whole content, if it is known. It is never modified, so clones and redirects share it. */
  bytes?: Bytes;
  source?: ChunkSource;
  stream?: ReadableStream<Bytes>;
}

/** The standard has no accessor for this flag, so it is read from web-streams-polyfill's field. */
export function isDisturbed(stream: ReadableStream): boolean {
  return Reflect.get(stream, "_disturbed");
}

/** The content of a request or a response. It has no `ReadableStream` until a script needs one, because streams are slow. */
export class Body {
  readonly bytes: Bytes | undefined;
  readonly #source: ChunkSource | undefined;
  #stream: ReadableStream<Bytes> | undefined;
  #isConsumed = false;

  constructor({ bytes, source, stream }: Content) {
    this.bytes = bytes;
    this.#source = source;
    this.#stream = stream;
  }

  get isUsed(): boolean {
    return this.#isConsumed || (this.#stream !== undefined && isDisturbed(this.#stream));
  }

  getStream(): ReadableStream<Bytes> {
    if (this.#stream) return this.#stream;
    this.#stream = this.#source && !this.#isConsumed ? createByteStream(this.#source) : createStreamFromBytes(this.bytes ?? new Uint8Array());
    if (this.#isConsumed) void this.#stream.getReader().cancel();
    return this.#stream;
  }

  #requireUsable(): void {
    if (this.isUsed || this.#stream?.locked) throw new TypeError("Body is unusable: Body has already been read");
  }

  /** Marks the body as used, and returns its chunks. */
  consume(): ChunkSource {
    this.#requireUsable();
    this.#isConsumed = true;
    if (this.#stream) return createStreamSource(this.#stream);
    const chunks = [this.bytes];
    return this.#source ?? { readChunk: async () => chunks.pop()?.slice() };
  }

  /** Marks the body as used, and returns a new one with its content. */
  transfer(): Body {
    const source = this.consume();
    return new Body(this.bytes ? { bytes: this.bytes } : { source });
  }

  clone(): Body {
    this.#requireUsable();
    if (this.bytes) return new Body({ bytes: this.bytes });
    const [first, second] = this.getStream().tee();
    this.#stream = first;
    return new Body({ stream: second });
  }

  async readAll(): Promise<Bytes> {
    const source = this.consume();
    const chunks = [];
    for (let chunk; (chunk = await source.readChunk());) chunks.push(chunk);
    return chunks.length === 1 ? chunks[0] : concatenateBytes(chunks);
  }
}

function createStreamSource(stream: ReadableStream<unknown>): ChunkSource {
  const reader = stream.getReader();
  return {
    async readChunk() {
      const { done, value } = await reader.read();
      if (done) return undefined;
      if (value instanceof Uint8Array) return new Uint8Array(value);
      throw new TypeError(`a chunk of a body must be a Uint8Array, not ${typeof value}`);
    },
    cancel: (reason) => reader.cancel(reason),
  };
}
