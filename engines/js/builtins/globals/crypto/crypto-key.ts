import { type Algorithm, KEY_USAGES, throwDomException } from "./algorithm.ts";
import { getKeyType, type KeyData } from "./native.ts";

const ALL_USAGES = ["encrypt", "decrypt", "sign", "verify", "deriveKey", "deriveBits", "wrapKey", "unwrapKey"];

export interface KeyAlgorithm {
  name: string;
  hash?: { name: string };
  length?: number;
  namedCurve?: string;
  modulusLength?: number;
  publicExponent?: Uint8Array;
}

export interface KeyState {
  data: KeyData;
  algorithm: KeyAlgorithm;
  extractable: boolean;
  usages: string[];
}

const keyStates = new WeakMap<object, KeyState>();

export class CryptoKey {
  // These are copies, so that a script that modifies them does not change what the key permits.
  #algorithm?: KeyAlgorithm;
  #usages?: string[];

  constructor(state: KeyState) {
    if (!keyStates.has(state)) throw Object.assign(new TypeError("Illegal constructor"), { code: "ERR_ILLEGAL_CONSTRUCTOR" });
    keyStates.set(this, state);
    keyStates.delete(state);
  }

  get type(): KeyType {
    return getKeyType(getKeyState(this).data);
  }

  get extractable(): boolean {
    return getKeyState(this).extractable;
  }

  get algorithm(): KeyAlgorithm {
    const { algorithm } = getKeyState(this);
    return (this.#algorithm ??= { ...algorithm, ...(algorithm.hash && { hash: { ...algorithm.hash } }) });
  }

  get usages(): string[] {
    return (this.#usages ??= [...getKeyState(this).usages]);
  }
}

export function createCryptoKey(state: KeyState): CryptoKey {
  if (state.usages.length === 0 && getKeyType(state.data) !== "public") {
    throwDomException("SyntaxError", "keyUsages must not be empty for a secret or private key");
  }
  // The entry proves to the constructor that this function is its caller.
  keyStates.set(state, state);
  return new CryptoKey(state);
}

export function getKeyState(key: unknown): KeyState {
  const state = keyStates.get(key as object);
  if (!state) throw new TypeError("key must be a CryptoKey");
  return state;
}

/** Returns the state of `key`, if it belongs to `algorithm` and permits `usage`. */
export function authorizeKey(key: unknown, { name }: Algorithm, usage: string): KeyState {
  const state = getKeyState(key);
  if (state.algorithm.name !== name) throwDomException("InvalidAccessError", `the key is for ${state.algorithm.name}, not ${name}`);
  if (!state.usages.includes(usage)) throwDomException("InvalidAccessError", `the key's usages do not include ${usage}`);
  return state;
}

/** Removes duplicates, and sorts in the standard's order. */
export function normalizeUsages(keyUsages: Iterable<string>): string[] {
  const usages = [...keyUsages];
  for (const usage of usages) {
    if (!ALL_USAGES.includes(usage)) throw new TypeError(`keyUsages contains ${usage}, expected only ${ALL_USAGES.join(", ")}`);
  }
  return ALL_USAGES.filter((usage) => usages.includes(usage));
}

export function validateUsages(usages: string[], { name }: Algorithm, ...keyTypes: KeyType[]): void {
  const invalidUsage = usages.find((usage) => !keyTypes.some((type) => KEY_USAGES[name][type]?.includes(usage)));
  if (invalidUsage) throwDomException("SyntaxError", `a ${keyTypes.join(" or ")} ${name} key cannot have the usage ${invalidUsage}`);
}
