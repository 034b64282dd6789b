import { Buffer } from "node:buffer";
import type Stream from "node:stream";
import type { ZlibOptions } from "node:zlib";
import { requireBuiltin } from "../../../kernel/api.ts";
import { Codec, type Format, Z_FINISH, Z_NO_FLUSH } from "./codec.ts";
import { parseOptions } from "./options.ts";

type Callback = (error?: Error | null) => void;

const Z_FULL_FLUSH = 3;

function defineStreamClass() {
  const { Transform, finished } = requireBuiltin<typeof Stream>("node:stream");
  /** An empty chunk carries a flush, so that it is ordered with the writes. */
  const flushKinds = new WeakMap<Buffer, number>();

  return class Zlib extends Transform {
    readonly #codec: Codec;
    readonly #options: ZlibOptions;
    #resume: (() => void) | undefined;

    constructor(format: Format, options: ZlibOptions = {}) {
      super({ ...(options as object), flush: undefined });
      this.#codec = new Codec(format, parseOptions(options));
      this.#options = options;
    }

    get bytesWritten(): number {
      return this.#codec.inputLength;
    }

    flush(kind?: number | Callback, callback?: Callback): void {
      if (typeof kind === "function") return this.flush(undefined, kind);
      if (this.writableEnded) return void (callback && finished(this, { readable: false }, callback));
      const marker = Buffer.alloc(0);
      flushKinds.set(marker, kind ?? Z_FULL_FLUSH);
      this.write(marker, callback);
    }

    close(callback?: Callback): void {
      if (callback) finished(this, () => callback());
      this.destroy();
    }

    _transform(chunk: Buffer, _: unknown, callback: Callback): void {
      this.#pushChunks(this.#codec.process(chunk, flushKinds.get(chunk) ?? this.#options.flush ?? Z_NO_FLUSH), callback);
    }

    _flush(callback: Callback): void {
      // The remaining output is small, and `finish` must not depend on a reader.
      this.#pushChunks(this.#codec.process(new Uint8Array(), this.#options.finishFlush ?? Z_FINISH), callback, false);
    }

    _read(size: number): void {
      const resume = this.#resume;
      this.#resume = undefined;
      resume?.();
      super._read(size);
    }

    /** Pauses within one input chunk, which can expand a thousandfold. */
    #pushChunks(chunks: Iterator<Uint8Array>, callback: Callback, canPause = true): void {
      while (!this.destroyed) {
        let result;
        try {
          result = chunks.next();
        } catch (error) {
          return callback(error as Error);
        }
        if (result.done) return callback();
        if (!this.push(result.value) && canPause) return void (this.#resume = () => this.#pushChunks(chunks, callback));
      }
    }
  };
}

let ZlibStream: ReturnType<typeof defineStreamClass> | undefined;

/** Loads `node:stream` on the first call. */
export function createStream(format: Format, options?: ZlibOptions) {
  ZlibStream ??= defineStreamClass();
  return new ZlibStream(format, options ?? undefined);
}
