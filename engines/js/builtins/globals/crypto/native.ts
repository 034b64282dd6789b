/** The functions of `interpreter/src/native/crypto`, which Web Crypto and `node:crypto` share. */

import { getRandomBytes, loadNative } from "../../../kernel/api.ts";

export type Bytes = Uint8Array<ArrayBuffer>;
/** A string is encoded in UTF-8. */
export type Input = Uint8Array | string;
export type KeyFormat = "spki" | "pkcs8" | "pkcs1-public" | "pkcs1-private" | "sec1" | "certificate";

export interface AsymmetricKey {
  /** `RSA`, or the name of a curve as in a JWK. */
  type: string;
  /** For RSA, `n` and `e`. Otherwise, the encoded point. */
  publicParts: Bytes[];
  /** For RSA, `d`, `p`, `q`, `dp`, `dq` and `qi`. Otherwise, the scalar or the seed. Empty in a public key. */
  privateParts: Bytes[];
}

/** Bytes are a secret key. */
export type KeyData = AsymmetricKey | Bytes;

export interface HashState {
  writeData(data: Input): void;
  computeDigest(): Bytes;
  cloneState(): HashState;
}

export interface CipherState {
  /** ECB and CBC accept only whole blocks. */
  transformData(data: Uint8Array): Bytes;
  computeTag(): Bytes;
}

export const native = loadNative<{
  areEqual(left: Uint8Array, right: Uint8Array): boolean;
  createHash(hash: string, hmacKey: Input | undefined): HashState;
  computeDigest(hash: string, hmacKey: Input | undefined, data: Input): Bytes;
  derivePbkdf2(hash: string, password: Input, salt: Input, iterations: number, length: number): Bytes;
  deriveHkdf(hash: string, key: Input, salt: Input, info: Input, length: number): Bytes;
  deriveScrypt(password: Input, salt: Input, logCost: number, blockSize: number, parallelization: number, length: number): Bytes;
  createCipher(mode: string, isEncrypting: boolean, key: Input, iv: Input, additionalData: Input): CipherState;
  applyKeyWrap(isWrapping: boolean, key: Input, data: Input): Bytes;
  normalizeKey(key: AsymmetricKey): AsymmetricKey;
  decodeKey(format: KeyFormat, der: Uint8Array): AsymmetricKey;
  encodeKey(format: KeyFormat, key: AsymmetricKey): Bytes;
  generateCurveKey(type: string, seed: Bytes): AsymmetricKey;
  generateRsaKey(modulusLength: number, publicExponent: number, seed: Bytes): AsymmetricKey;
  deriveSharedSecret(privateKey: AsymmetricKey, publicKey: AsymmetricKey): Bytes;
  applyOaep(isEncrypting: boolean, key: AsymmetricKey, hash: string, label: Input, data: Input, seed: Bytes): Bytes;
  /** A `saltLength` selects PSS. In `verifyRsa`, a negative one accepts any. */
  signRsa(key: AsymmetricKey, hash: string, digest: Bytes, saltLength: number | undefined, seed: Bytes): Bytes;
  verifyRsa(key: AsymmetricKey, hash: string, digest: Bytes, saltLength: number | undefined, signature: Input): boolean;
  /** `data` is the digest for ECDSA, and the message for Ed25519. */
  signOnCurve(key: AsymmetricKey, data: Input, isDer: boolean, seed: Bytes): Bytes;
  verifyOnCurve(key: AsymmetricKey, data: Input, isDer: boolean, signature: Input): boolean;
}>("crypto");

export const NIST_CURVES = ["P-256", "P-384", "P-521"];

/** The key of a static property of `CryptoKey`, through which `node:crypto` converts keys. */
export const KEY_CONVERTER = Symbol.for("wasmill.keyConverter");

export interface KeyConverter {
  getKeyData(key: unknown): KeyData;
  importKey(format: string, keyData: unknown, algorithm: unknown, extractable: boolean, usages: Iterable<string>): object;
}

export function generateSeed(): Bytes {
  return getRandomBytes(32);
}

export function toPublicKey(key: AsymmetricKey): AsymmetricKey {
  return { ...key, privateParts: [] };
}

export function getKeyType(key: KeyData): KeyType {
  if (key instanceof Uint8Array) return "secret";
  return key.privateParts.length > 0 ? "private" : "public";
}

export function getModulusLength({ publicParts: [modulus] }: AsymmetricKey): number {
  const index = modulus.findIndex((byte) => byte !== 0);
  return (modulus.length - index) * 8 - (Math.clz32(modulus[index]) - 24);
}
