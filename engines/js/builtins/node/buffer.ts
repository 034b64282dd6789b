import { Buffer, INSPECT_MAX_BYTES, kMaxLength } from "buffer/index.js";
import "./buffer/methods.ts";
import { exportGlobals } from "./shared/globals.ts";

/** QuickJS's limit. */
const kStringMaxLength = 2 ** 30 - 1;

function toBuffer(input: ArrayBuffer | ArrayBufferView): Buffer {
  return ArrayBuffer.isView(input) ? Buffer.from(input.buffer, input.byteOffset, input.byteLength) : Buffer.from(input);
}

function isUtf8(input: ArrayBuffer | ArrayBufferView): boolean {
  const bytes = toBuffer(input);
  return Buffer.from(bytes.toString()).equals(bytes);
}

function isAscii(input: ArrayBuffer | ArrayBufferView): boolean {
  return Buffer.byteLength(toBuffer(input).toString("latin1")) === input.byteLength;
}

const constants = { MAX_LENGTH: kMaxLength, MAX_STRING_LENGTH: kStringMaxLength };

export default exportGlobals({ Buffer, INSPECT_MAX_BYTES, kMaxLength, kStringMaxLength, constants, isUtf8, isAscii, atob, btoa }, [
  "Blob",
  "File",
]);
