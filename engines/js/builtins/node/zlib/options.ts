import { Buffer } from "node:buffer";
import type { ZlibOptions } from "node:zlib";
import { createArgumentTypeError, validateInteger } from "../shared/errors.ts";
import type { CodecOptions } from "./codec.ts";

export function toBytes(name: string, data: unknown): Uint8Array {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (typeof data === "string" || data instanceof ArrayBuffer) return Buffer.from(data as string);
  throw createArgumentTypeError(name, "of type string or an instance of Buffer, TypedArray, DataView, or ArrayBuffer", data);
}

/** `memLevel` and `strategy` only tune the compression ratio, and are ignored. */
export function parseOptions({ level, windowBits, chunkSize, dictionary }: ZlibOptions): CodecOptions {
  if (level !== undefined) validateInteger("options.level", level, -1, 9);
  if (windowBits) validateInteger("options.windowBits", windowBits, 8, 15);
  if (chunkSize !== undefined) validateInteger("options.chunkSize", chunkSize, 64);
  return { level, windowBits, chunkSize, dictionary: dictionary && toBytes("options.dictionary", dictionary) };
}
