/** Normalizes Web Crypto's algorithm identifiers, and reads their parameters. */

import { viewBytes } from "./bytes.ts";
import { type Bytes, NIST_CURVES } from "./native.ts";

export interface Algorithm {
  /** The name in its standard capitalization. */
  name: string;
  parameters: Record<string, unknown>;
}

const SIGNATURE_USAGES = { private: ["sign"], public: ["verify"] };
const DERIVATION_USAGES = ["deriveKey", "deriveBits"];
const CIPHER_USAGES = { secret: ["encrypt", "decrypt", "wrapKey", "unwrapKey"] };

/** The usages that each type of key may have, by algorithm. */
export const KEY_USAGES: Record<string, Partial<Record<KeyType, string[]>>> = {
  "RSASSA-PKCS1-v1_5": SIGNATURE_USAGES,
  "RSA-PSS": SIGNATURE_USAGES,
  "RSA-OAEP": { private: ["decrypt", "unwrapKey"], public: ["encrypt", "wrapKey"] },
  ECDSA: SIGNATURE_USAGES,
  Ed25519: SIGNATURE_USAGES,
  ECDH: { private: DERIVATION_USAGES, public: [] },
  X25519: { private: DERIVATION_USAGES, public: [] },
  "AES-CBC": CIPHER_USAGES,
  "AES-CTR": CIPHER_USAGES,
  "AES-GCM": CIPHER_USAGES,
  "AES-KW": { secret: ["wrapKey", "unwrapKey"] },
  HMAC: { secret: ["sign", "verify"] },
  HKDF: { secret: DERIVATION_USAGES },
  PBKDF2: { secret: DERIVATION_USAGES },
};

export const KEY_ALGORITHMS = Object.keys(KEY_USAGES);
export const HASHES = ["SHA-1", "SHA-256", "SHA-384", "SHA-512"];

export function throwDomException(name: string, message: string): never {
  throw new DOMException(message, name);
}

/** Reports the errors of `operation`, which calls native code, as a `DOMException` of `name`. */
export function convertErrors<Result>(name: string, operation: () => Result): Result {
  try {
    return operation();
  } catch (error) {
    if (error instanceof DOMException) throw error;
    throwDomException(name, (error as Error).message);
  }
}

export function normalizeAlgorithm(identifier: unknown, supportedNames: string[]): Algorithm {
  const parameters = (typeof identifier === "object" && identifier ? identifier : { name: String(identifier) }) as Algorithm["parameters"];
  if (parameters.name === undefined) throw new TypeError("algorithm.name is required");
  const upperCaseName = String(parameters.name).toUpperCase();
  const name = supportedNames.find((candidate) => candidate.toUpperCase() === upperCaseName);
  if (name) return { name, parameters };
  throwDomException("NotSupportedError", `the algorithm ${parameters.name} is not supported, expected one of ${supportedNames.join(", ")}`);
}

export function requireBytes(value: unknown, name: string): Bytes {
  const bytes = viewBytes(value);
  if (!bytes) throw new TypeError(`${name} must be an ArrayBuffer, a typed array or a DataView`);
  return bytes;
}

export function readParameter({ name, parameters }: Algorithm, member: string, defaultValue?: unknown): unknown {
  const value = parameters[member] === undefined ? defaultValue : parameters[member];
  if (value === undefined) throw new TypeError(`algorithm.${member} is required for ${name}`);
  return value;
}

export function readBytes(algorithm: Algorithm, member: string, defaultValue?: Bytes): Bytes {
  return requireBytes(readParameter(algorithm, member, defaultValue), `algorithm.${member}`);
}

export function requireInteger(value: unknown, name: string): number {
  const integer = Math.trunc(Number(value));
  if (!(integer >= 0 && integer < 2 ** 32)) throw new TypeError(`${name} is ${value}, expected an unsigned 32-bit integer`);
  return integer;
}

export function readInteger(algorithm: Algorithm, member: string, defaultValue?: number): number {
  return requireInteger(readParameter(algorithm, member, defaultValue), `algorithm.${member}`);
}

export function readHash(algorithm: Algorithm): { name: string } {
  return { name: normalizeAlgorithm(readParameter(algorithm, "hash"), HASHES).name };
}

/** Returns the native key type of an asymmetric algorithm. */
export function readAsymmetricType(algorithm: Algorithm): string {
  if (algorithm.name.startsWith("RSA")) return "RSA";
  if (!algorithm.name.startsWith("EC")) return algorithm.name;
  const curve = String(readParameter(algorithm, "namedCurve"));
  return NIST_CURVES.includes(curve) ? curve : throwDomException("NotSupportedError", `namedCurve ${curve} is not supported`);
}

export function toNativeHash(hash: { name: string } | undefined): string {
  return hash?.name.replace("SHA-", "sha") ?? "";
}
