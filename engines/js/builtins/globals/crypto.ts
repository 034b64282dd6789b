/** The `crypto` global. Most scripts use only its random values, so `subtle` is a builtin of its own. */

import { requireBuiltin } from "../../kernel/api.ts";
import { fillRandom, generateUuid, MAX_RANDOM_LENGTH } from "./crypto/random.ts";

const SUBTLE_BUILTIN = "globals/crypto-subtle";
const INTEGER_ARRAY_PATTERN = /^(Big)?(Int|Uint)\d+(Clamped)?Array$/;

let subtle: SubtleCrypto | undefined;

export class Crypto {
  constructor() {
    throw Object.assign(new TypeError("Illegal constructor"), { code: "ERR_ILLEGAL_CONSTRUCTOR" });
  }

  get subtle(): SubtleCrypto {
    return (subtle ??= Object.create(requireBuiltin<typeof globalThis>(SUBTLE_BUILTIN).SubtleCrypto.prototype) as SubtleCrypto);
  }

  getRandomValues<View extends ArrayBufferView>(array: View): View {
    if (!ArrayBuffer.isView(array) || !INTEGER_ARRAY_PATTERN.test(Reflect.get(array, Symbol.toStringTag) as string)) {
      throw new DOMException("array must be a typed array of integers", "TypeMismatchError");
    }
    if (array.byteLength > MAX_RANDOM_LENGTH) {
      throw new DOMException(`array has ${array.byteLength} bytes, expected at most ${MAX_RANDOM_LENGTH}`, "QuotaExceededError");
    }
    fillRandom(new Uint8Array(array.buffer, array.byteOffset, array.byteLength));
    return array;
  }

  randomUUID(): string {
    return generateUuid();
  }
}
Object.defineProperty(Crypto.prototype, Symbol.toStringTag, { value: "Crypto", configurable: true });

export const crypto: Crypto = Object.create(Crypto.prototype);

export function preload(code: string): void {
  if (code.includes("subtle")) requireBuiltin(SUBTLE_BUILTIN);
}
