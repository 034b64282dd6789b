import { concatenateBytes } from "../web/webidl.ts";
import type { Bytes } from "./native.ts";

export const AES_BLOCK_SIZE = 16;

/** Returns a view of the same memory, or undefined if `value` is not a buffer or a view. */
export function viewBytes(value: unknown): Bytes | undefined {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer as ArrayBuffer, value.byteOffset, value.byteLength);
  return value instanceof ArrayBuffer ? new Uint8Array(value) : undefined;
}

export function concatBytes(...parts: ArrayLike<number>[]): Bytes {
  return concatenateBytes(parts);
}

/** Reads `bytes` as an unsigned big-endian integer. */
export function decodeBigInt(bytes: Uint8Array): bigint {
  return BigInt(`0x0${bytes.toHex()}`);
}

/** Appends PKCS #7 padding. */
export function addPadding(data: Uint8Array): Bytes {
  const length = AES_BLOCK_SIZE - (data.length % AES_BLOCK_SIZE);
  return concatBytes(data, new Uint8Array(length).fill(length));
}

/** Returns undefined if the PKCS #7 padding is invalid. */
export function removePadding(data: Bytes): Bytes | undefined {
  const length = data.at(-1) ?? 0;
  const isValid = length >= 1 && length <= AES_BLOCK_SIZE && data.subarray(-length).every((byte) => byte === length);
  return isValid ? data.slice(0, -length) : undefined;
}
