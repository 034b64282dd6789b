import type { TransformOptions } from "node:stream";
import { crypto as webcrypto } from "../globals/crypto.ts";
import { native } from "../globals/crypto/native.ts";
import { generateUuid } from "../globals/crypto/random.ts";
import { createCallbackVariant, requireView, throwError } from "./crypto/arguments.ts";
import { applyOaep, constants, diffieHellman, Sign, sign, Verify, verify } from "./crypto/asymmetric.ts";
import { Cipheriv, type CipherOptions, Decipheriv, getCiphers } from "./crypto/cipher.ts";
import { computeHash, getHashes, Hash, Hmac } from "./crypto/hash.ts";
import { hkdfSync, pbkdf2Sync, scryptSync } from "./crypto/kdf.ts";
import { generateKeyPair, generateKeyPairSync, generateKeySync } from "./crypto/key-generation.ts";
import { createPrivateKey, createPublicKey, createSecretKey, KeyObject, OPENSSL_CURVE_NAMES } from "./crypto/key-object.ts";
import { randomBytes, randomFillSync, randomInt } from "./crypto/random.ts";

function timingSafeEqual(a: unknown, b: unknown): boolean {
  const [left, right] = [requireView(a, "a"), requireView(b, "b")];
  if (left.length === right.length) return native.areEqual(left, right);
  throwError("ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH", "Input buffers must have the same byte length", RangeError);
}

export default {
  Cipheriv,
  Decipheriv,
  Hash,
  Hmac,
  KeyObject,
  Sign,
  Verify,
  constants,
  createCipheriv: (algorithm: unknown, key: unknown, iv: unknown, options?: CipherOptions) => new Cipheriv(algorithm, key, iv, options),
  createDecipheriv: (algorithm: unknown, key: unknown, iv: unknown, options?: CipherOptions) => new Decipheriv(algorithm, key, iv, options),
  createHash: (algorithm: unknown, options?: TransformOptions) => new Hash(algorithm, options),
  createHmac: (algorithm: unknown, key: unknown, options?: TransformOptions) => new Hmac(algorithm, key, options),
  createPrivateKey,
  createPublicKey,
  createSecretKey,
  createSign: (algorithm: unknown, options?: TransformOptions) => new Sign(algorithm, options),
  createVerify: (algorithm: unknown, options?: TransformOptions) => new Verify(algorithm, options),
  diffieHellman,
  generateKey: createCallbackVariant(generateKeySync),
  generateKeyPair,
  generateKeyPairSync,
  generateKeySync,
  getCiphers,
  getCurves: () => Object.values(OPENSSL_CURVE_NAMES),
  getFips: () => 0,
  getHashes,
  getRandomValues: (array: ArrayBufferView) => webcrypto.getRandomValues(array),
  hash: computeHash,
  hkdf: createCallbackVariant(hkdfSync),
  hkdfSync,
  pbkdf2: createCallbackVariant(pbkdf2Sync),
  pbkdf2Sync,
  privateDecrypt: (key: object, buffer: unknown) => applyOaep(false, key, buffer),
  pseudoRandomBytes: randomBytes,
  publicEncrypt: (key: object, buffer: unknown) => applyOaep(true, key, buffer),
  randomBytes,
  randomFill: createCallbackVariant(randomFillSync),
  randomFillSync,
  randomInt,
  randomUUID: generateUuid,
  scrypt: createCallbackVariant(scryptSync),
  scryptSync,
  sign,
  get subtle() {
    return webcrypto.subtle;
  },
  timingSafeEqual,
  verify,
  webcrypto,
};
