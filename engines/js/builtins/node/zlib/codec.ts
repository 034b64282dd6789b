/** Drives the codecs of `native/compression.rs`, and detects truncated input. */

import { loadNative } from "../../../kernel/api.ts";

export type Format = "gzip" | "gunzip" | "deflate" | "inflate" | "deflateRaw" | "inflateRaw" | "unzip" | "brotliDecompress";
type Chunk = Uint8Array<ArrayBuffer>;
type NativeCodec = (input: Uint8Array, flush: number, maxOutputLength: number) => [inputLength: number, output: Chunk, isFinished: boolean];

export interface CodecOptions {
  level?: number;
  windowBits?: number;
  dictionary?: Uint8Array;
  chunkSize?: number;
}

export const Z_NO_FLUSH = 0;
export const Z_FINISH = 4;
const GZIP_FIRST_BYTE = 0x1f;
/** Every native call copies its input. */
const MAX_INPUT_LENGTH = 32 * 1024;

export const native = loadNative<{
  createCodec(format: Format, level: number, windowBits: number, dictionary: Uint8Array | undefined): NativeCodec;
  updateCrc32(data: Uint8Array | string, checksum: number): number;
}>("compression");

function createZlibError(message: string, code: string, errno: number): Error {
  return Object.assign(new Error(message), { errno, code });
}

export class Codec {
  /** The number of input bytes that have been consumed. */
  inputLength = 0;
  isFinished = false;
  hasTrailingData = false;
  #format: Format;
  #nativeCodec: NativeCodec | undefined;
  readonly #options: CodecOptions;

  constructor(format: Format, options: CodecOptions = {}) {
    this.#format = format;
    this.#options = options;
  }

  /** Yields chunks of at most `chunkSize` bytes. The input is only processed as they are consumed. */
  *process(input: Uint8Array, flush: number): Generator<Chunk, void> {
    const chunkSize = this.#options.chunkSize ?? 16 * 1024;
    if (this.#format === "unzip" && input.length) this.#format = input[0] === GZIP_FIRST_BYTE ? "gunzip" : "inflate";
    while (this.#format !== "unzip") {
      if (this.isFinished) {
        // A gzip file can have several members, and zeros as padding.
        const hasNextMember = this.#format === "gunzip" && input[0] > 0 && !this.hasTrailingData;
        this.hasTrailingData ||= input.length > 0 && !hasNextMember;
        if (!hasNextMember) return;
      }
      const isLastSlice = input.length <= MAX_INPUT_LENGTH;
      const [inputLength, output, isFinished] = this.#call(
        input.subarray(0, MAX_INPUT_LENGTH),
        isLastSlice ? flush : Z_NO_FLUSH,
        chunkSize,
      );
      input = input.subarray(inputLength);
      this.inputLength += inputLength;
      this.isFinished = isFinished;
      // The garbage collector does not know the size of the native state, so it is released early.
      if (isFinished) this.#nativeCodec = undefined;
      if (output.length) yield output;
      if (!isFinished && !input.length && output.length < chunkSize) break;
    }
    if (flush === Z_FINISH) throw createZlibError("unexpected end of file", "Z_BUF_ERROR", -5);
  }

  #call(input: Uint8Array, flush: number, chunkSize: number): ReturnType<NativeCodec> {
    const { level = -1, windowBits, dictionary } = this.#options;
    try {
      this.#nativeCodec ??= native.createCodec(this.#format, level < 0 ? 6 : level, Math.max(windowBits || 15, 9), dictionary);
      return this.#nativeCodec(input, flush, chunkSize);
    } catch (error) {
      const { message } = error as Error;
      throw message.endsWith("dictionary") ? createZlibError(message, "Z_NEED_DICT", 2) : createZlibError(message, "Z_DATA_ERROR", -3);
    }
  }
}
