import { Buffer } from "node:buffer";
import { getRandomBytes } from "../../../kernel/api.ts";
import { fillRandom } from "../../globals/crypto/random.ts";
import { requireInteger, requireView, runWithCallback } from "./arguments.ts";

const RANDOM_INTEGER_LIMIT = 2 ** 48;

export function randomBytes(size: unknown, callback?: unknown) {
  const generateBytes = () => fillRandom(Buffer.alloc(requireInteger(typeof size === "number" ? Math.trunc(size) : size, "size")));
  return callback === undefined ? generateBytes() : runWithCallback(callback, generateBytes);
}

/** For a typed array, `offset` and `size` count elements. */
export function randomFillSync(buffer: unknown, offset: unknown = 0, size?: unknown): unknown {
  const bytes = requireView(buffer, "buffer");
  const elementSize = (buffer as Partial<Uint8Array>).BYTES_PER_ELEMENT ?? 1;
  const start = requireInteger(offset, "offset", 0, bytes.length / elementSize) * elementSize;
  const end = size === undefined ? undefined : start + requireInteger(size, "size", 0, (bytes.length - start) / elementSize) * elementSize;
  fillRandom(bytes.subarray(start, end));
  return buffer;
}

function generateInteger(min: unknown, max: unknown): number {
  const minimum = requireInteger(min, "min", Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER);
  const range = requireInteger(max, "max", minimum + 1, Math.min(minimum + RANDOM_INTEGER_LIMIT - 1, Number.MAX_SAFE_INTEGER)) - minimum;
  // Rejection sampling removes the modulo bias.
  const sampleLimit = RANDOM_INTEGER_LIMIT - (RANDOM_INTEGER_LIMIT % range);
  for (;;) {
    const sample = parseInt(getRandomBytes(6).toHex(), 16);
    if (sample < sampleLimit) return minimum + (sample % range);
  }
}

export function randomInt(...parameters: unknown[]): number | undefined {
  const hasMinimum = parameters[1] !== undefined && typeof parameters[1] !== "function";
  const [min, max, callback] = hasMinimum ? parameters : [0, ...parameters];
  if (callback === undefined) return generateInteger(min, max);
  const integer = generateInteger(min, max);
  return runWithCallback(callback, () => integer);
}
