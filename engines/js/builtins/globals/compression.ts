import { createArgumentTypeError, createError, createUnsupportedError } from "../node/shared/errors.ts";
import { Codec, type Format, Z_FINISH, Z_NO_FLUSH } from "../node/zlib/codec.ts";

const HIGH_WATER_MARK = 64 * 1024;
const COMPRESSION_FORMATS: Record<string, Format> = { gzip: "gzip", deflate: "deflate", "deflate-raw": "deflateRaw" };
const DECOMPRESSION_FORMATS: Record<string, Format> = {
  gzip: "gunzip",
  deflate: "inflate",
  "deflate-raw": "inflateRaw",
  brotli: "brotliDecompress",
};

function toBytes(chunk: unknown): Uint8Array {
  if (ArrayBuffer.isView(chunk)) return new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength);
  if (chunk instanceof ArrayBuffer) return new Uint8Array(chunk);
  if (typeof chunk === "string") return new TextEncoder().encode(chunk);
  throw createArgumentTypeError("chunk", "an instance of ArrayBuffer, TypedArray, or DataView", chunk);
}

/** A TransformStream cannot pause within one input chunk, which can expand a thousandfold. */
function createStreamPair(formats: Record<string, Format>, name: string): ReadableWritablePair<Uint8Array, unknown> {
  if (!Object.hasOwn(formats, name))
    throw createError(TypeError, "ERR_INVALID_ARG_VALUE", `The argument 'format' is invalid. Received '${name}'`);
  const codec = new Codec(formats[name]);
  let output: ReadableStreamDefaultController<Uint8Array>;
  let input: WritableStreamDefaultController;
  let demand: PromiseWithResolvers<void> | undefined;

  async function enqueueOutput(chunk: unknown, flush: number): Promise<void> {
    try {
      for (const bytes of codec.process(toBytes(chunk), flush)) {
        if (flush !== Z_FINISH && (output.desiredSize ?? 0) <= 0) await (demand = Promise.withResolvers()).promise;
        output.enqueue(bytes);
      }
      if (codec.hasTrailingData)
        throw createError(TypeError, "ERR_TRAILING_JUNK_AFTER_STREAM_END", "There is data after the compressed stream");
    } catch (cause) {
      const { errno, code, message } = Object(cause);
      const error = errno ? Object.assign(new TypeError(message, { cause }), { code }) : cause;
      output.error(error);
      throw error;
    }
  }

  const readable = new ReadableStream<Uint8Array>(
    {
      start: (controller) => void (output = controller),
      pull: () => demand?.resolve(),
      cancel(reason) {
        input.error(reason);
        demand?.reject(reason);
      },
    },
    { highWaterMark: HIGH_WATER_MARK, size: (chunk) => chunk.length },
  );
  const writable = new WritableStream({
    start: (controller) => void (input = controller),
    write: (chunk) => enqueueOutput(chunk, Z_NO_FLUSH),
    close: () => enqueueOutput(new Uint8Array(), Z_FINISH).then(() => output.close()),
    abort: (reason) => output.error(reason),
  });
  return { readable, writable };
}

class CodecStream {
  readonly #pair: ReturnType<typeof createStreamPair>;

  constructor(formats: Record<string, Format>, name: string) {
    this.#pair = createStreamPair(formats, name);
  }

  get readable() {
    return this.#pair.readable;
  }

  get writable() {
    return this.#pair.writable;
  }
}

export class CompressionStream extends CodecStream {
  constructor(format: string) {
    if (format === "brotli") throw createUnsupportedError("Brotli compression");
    super(COMPRESSION_FORMATS, format);
  }
}

export class DecompressionStream extends CodecStream {
  constructor(format: string) {
    super(DECOMPRESSION_FORMATS, format);
  }
}

export function preload(): void {
  for (const name of ["ReadableStream", "WritableStream"]) Reflect.get(globalThis, name);
}
