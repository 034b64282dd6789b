/** `crypto.subtle`. Each operation runs synchronously, because the sandbox has one thread. */

import { convertErrors, HASHES, normalizeAlgorithm, requireBytes, requireInteger, toNativeHash } from "./crypto/algorithm.ts";
import { authorizeKey, CryptoKey, getKeyState } from "./crypto/crypto-key.ts";
import { exportKey, generateKey, importKey, readKeyLength } from "./crypto/key-management.ts";
import { type Bytes, KEY_CONVERTER, type KeyConverter, native } from "./crypto/native.ts";
import { applyCipher, deriveBits, signData, verifySignature } from "./crypto/operations.ts";

const CIPHERS = ["AES-CBC", "AES-CTR", "AES-GCM", "RSA-OAEP"];
const KEY_WRAP_CIPHERS = [...CIPHERS, "AES-KW"];
const SIGNATURE_ALGORITHMS = ["HMAC", "RSASSA-PKCS1-v1_5", "RSA-PSS", "ECDSA", "Ed25519"];
const DERIVATION_ALGORITHMS = ["ECDH", "X25519", "HKDF", "PBKDF2"];
const DERIVED_KEY_ALGORITHMS = ["AES-CBC", "AES-CTR", "AES-GCM", "AES-KW", "HMAC", "HKDF", "PBKDF2"];

function authorizeOperation(identifier: unknown, supportedNames: string[], key: unknown, usage: string) {
  const algorithm = normalizeAlgorithm(identifier, supportedNames);
  return [algorithm, authorizeKey(key, algorithm, usage)] as const;
}

function serializeJwk(jwk: JsonWebKey, cipherName: string): Bytes {
  const json = JSON.stringify(jwk);
  // AES-KW accepts only multiples of 8 bytes.
  return new TextEncoder().encode(cipherName === "AES-KW" ? json.padEnd(Math.ceil(json.length / 8) * 8) : json);
}

export class SubtleCrypto {
  constructor() {
    throw Object.assign(new TypeError("Illegal constructor"), { code: "ERR_ILLEGAL_CONSTRUCTOR" });
  }

  async digest(algorithm: unknown, data: unknown): Promise<ArrayBuffer> {
    const bytes = requireBytes(data, "data");
    return native.computeDigest(toNativeHash(normalizeAlgorithm(algorithm, HASHES)), undefined, bytes).buffer;
  }

  async encrypt(algorithm: unknown, key: unknown, data: unknown): Promise<ArrayBuffer> {
    return applyCipher(true, ...authorizeOperation(algorithm, CIPHERS, key, "encrypt"), requireBytes(data, "data")).buffer;
  }

  async decrypt(algorithm: unknown, key: unknown, data: unknown): Promise<ArrayBuffer> {
    return applyCipher(false, ...authorizeOperation(algorithm, CIPHERS, key, "decrypt"), requireBytes(data, "data")).buffer;
  }

  async sign(algorithm: unknown, key: unknown, data: unknown): Promise<ArrayBuffer> {
    return signData(...authorizeOperation(algorithm, SIGNATURE_ALGORITHMS, key, "sign"), requireBytes(data, "data")).buffer;
  }

  async verify(algorithm: unknown, key: unknown, signature: unknown, data: unknown): Promise<boolean> {
    const operation = authorizeOperation(algorithm, SIGNATURE_ALGORITHMS, key, "verify");
    return verifySignature(...operation, requireBytes(signature, "signature"), requireBytes(data, "data"));
  }

  async generateKey(algorithm: unknown, extractable: unknown, keyUsages: Iterable<string>): Promise<object> {
    return generateKey(algorithm, Boolean(extractable), keyUsages);
  }

  async importKey(format: string, keyData: unknown, algorithm: unknown, extractable: unknown, keyUsages: Iterable<string>) {
    return importKey(format, keyData, algorithm, Boolean(extractable), keyUsages);
  }

  async exportKey(format: string, key: unknown): Promise<ArrayBuffer | JsonWebKey> {
    const exported = exportKey(format, key);
    return exported instanceof Uint8Array ? exported.buffer : exported;
  }

  async deriveBits(algorithm: unknown, baseKey: unknown, length: unknown = null): Promise<ArrayBuffer> {
    const operation = authorizeOperation(algorithm, DERIVATION_ALGORITHMS, baseKey, "deriveBits");
    return deriveBits(...operation, length === null ? null : requireInteger(length, "length")).buffer;
  }

  async deriveKey(algorithm: unknown, baseKey: unknown, keyAlgorithm: unknown, extractable: unknown, keyUsages: Iterable<string>) {
    const operation = authorizeOperation(algorithm, DERIVATION_ALGORITHMS, baseKey, "deriveKey");
    const secret = deriveBits(...operation, readKeyLength(normalizeAlgorithm(keyAlgorithm, DERIVED_KEY_ALGORITHMS)));
    return importKey("raw", secret, keyAlgorithm, Boolean(extractable), keyUsages);
  }

  async wrapKey(format: string, key: unknown, wrappingKey: unknown, wrapAlgorithm: unknown): Promise<ArrayBuffer> {
    const [algorithm, state] = authorizeOperation(wrapAlgorithm, KEY_WRAP_CIPHERS, wrappingKey, "wrapKey");
    const exported = exportKey(format, key);
    return applyCipher(true, algorithm, state, exported instanceof Uint8Array ? exported : serializeJwk(exported, algorithm.name)).buffer;
  }

  async unwrapKey(
    format: string,
    wrappedKey: unknown,
    unwrappingKey: unknown,
    unwrapAlgorithm: unknown,
    keyAlgorithm: unknown,
    extractable: unknown,
    keyUsages: Iterable<string>,
  ): Promise<CryptoKey> {
    const operation = authorizeOperation(unwrapAlgorithm, KEY_WRAP_CIPHERS, unwrappingKey, "unwrapKey");
    const bytes = applyCipher(false, ...operation, requireBytes(wrappedKey, "wrappedKey"));
    const keyData: unknown = format === "jwk" ? convertErrors("DataError", () => JSON.parse(new TextDecoder().decode(bytes))) : bytes;
    return importKey(format, keyData, keyAlgorithm, Boolean(extractable), keyUsages);
  }
}

const keyConverter: KeyConverter = { getKeyData: (key) => getKeyState(key).data, importKey };
Object.defineProperty(CryptoKey, KEY_CONVERTER, { value: keyConverter });
Object.defineProperty(CryptoKey.prototype, Symbol.toStringTag, { value: "CryptoKey", configurable: true });
Object.defineProperty(SubtleCrypto.prototype, Symbol.toStringTag, { value: "SubtleCrypto", configurable: true });

export { CryptoKey };
