/** Validates arguments and encodes results, with the error codes of Node.js. */

import { Buffer } from "node:buffer";
import { viewBytes } from "../../globals/crypto/bytes.ts";
import type { Bytes, Input } from "../../globals/crypto/native.ts";

export type Callback<Result> = (error: Error | null, result?: Result) => void;

export const MAX_INT32 = 2 ** 31 - 1;

export function throwError(code: string, message: string, ErrorClass: ErrorConstructor = Error): never {
  throw Object.assign(new ErrorClass(message), { code });
}

export function throwInvalidType(name: string, expected: string): never {
  throwError("ERR_INVALID_ARG_TYPE", `${name} must be ${expected}`, TypeError);
}

export function throwInvalidValue(name: string, value: unknown, expected: string): never {
  throwError("ERR_INVALID_ARG_VALUE", `${name} is ${value}, expected ${expected}`, TypeError);
}

export function throwUnsupported(feature: string): never {
  throwError("ERR_FEATURE_UNAVAILABLE_ON_PLATFORM", `${feature} is not supported in the sandbox`);
}

/** Gives the errors of `operation`, which calls native code, a `code`. */
export function addErrorCode<Result>(code: string, operation: () => Result): Result {
  try {
    return operation();
  } catch (error) {
    throw Object.assign(error as Error, { code: (error as { code?: string }).code ?? code });
  }
}

export function requireInteger(value: unknown, name: string, minimum = 0, maximum = MAX_INT32): number {
  if (typeof value !== "number") throwInvalidType(name, "a number");
  if (Number.isInteger(value) && value >= minimum && value <= maximum) return value;
  throwError("ERR_OUT_OF_RANGE", `${name} is ${value}, expected an integer from ${minimum} to ${maximum}`, RangeError);
}

export function requireView(value: unknown, name: string): Bytes {
  return viewBytes(value) ?? throwInvalidType(name, "a Buffer, an ArrayBuffer, a typed array or a DataView");
}

export function toBytes(value: unknown, name: string, encoding?: string): Bytes {
  if (typeof value !== "string") return viewBytes(value) ?? throwInvalidType(name, "a string, a Buffer, a typed array or a DataView");
  return requireView(Buffer.from(value, encoding === "buffer" ? undefined : (encoding as BufferEncoding)), name);
}

/** Leaves a UTF-8 string for native code to encode. */
export function toInput(value: unknown, name: string, encoding?: string): Input {
  const isUtf8 = typeof value === "string" && (encoding === "utf8" || !Buffer.isEncoding(encoding ?? ""));
  return isUtf8 ? value : toBytes(value, name, encoding);
}

/** The result shares its memory with `bytes`. */
export function toBuffer(bytes: Bytes): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Like Node.js, it returns a Buffer if `encoding` is unknown. */
export function encodeOutput(bytes: Bytes, encoding?: string): Buffer | string {
  if (encoding === "hex") return bytes.toHex();
  return encoding && Buffer.isEncoding(encoding) ? toBuffer(bytes).toString(encoding) : toBuffer(bytes);
}

export function requireCallback<Result>(callback: unknown): Callback<Result> {
  return typeof callback === "function" ? (callback as Callback<Result>) : throwInvalidType("callback", "a function");
}

/** Runs `operation` now, and calls `callback` in a later task. Like Node.js, it throws if an argument is invalid. */
export function runWithCallback<Result>(callback: unknown, operation: () => Result): undefined {
  const reportOutcome = requireCallback<Result>(callback);
  try {
    setImmediate(reportOutcome, null, operation());
  } catch (error) {
    if (error instanceof TypeError || error instanceof RangeError) throw error;
    setImmediate(reportOutcome, error as Error);
  }
}

/** Returns a variant of `operation` whose last argument is a callback. */
export function createCallbackVariant<Arguments extends unknown[], Result>(operation: (...parameters: Arguments) => Result) {
  return (...parameters: unknown[]) => runWithCallback(parameters.pop(), () => operation(...(parameters as Arguments)));
}
