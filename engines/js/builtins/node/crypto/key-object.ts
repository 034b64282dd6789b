import { decodeBigInt, viewBytes } from "../../globals/crypto/bytes.ts";
import { encodeJwk } from "../../globals/crypto/jwk.ts";
import {
  type AsymmetricKey,
  type Bytes,
  getKeyType,
  getModulusLength,
  KEY_CONVERTER,
  type KeyConverter,
  type KeyData,
  native,
  toPublicKey,
} from "../../globals/crypto/native.ts";
import { throwError, throwInvalidType, throwInvalidValue, toBuffer, toBytes } from "./arguments.ts";
import { decodeKey, decodePem, encodeKey, type KeyEncoding } from "./key-encoding.ts";

export const OPENSSL_CURVE_NAMES: Record<string, string | undefined> = { "P-256": "prime256v1", "P-384": "secp384r1", "P-521": "secp521r1" };

const keyDataByObject = new WeakMap<object, KeyData>();

function loadKeyConverter(): KeyConverter {
  return Reflect.get(CryptoKey, KEY_CONVERTER);
}

/** Returns the material of a `KeyObject` or a `CryptoKey`, and undefined for any other value. */
function findKeyData(key: unknown): KeyData | undefined {
  const isCryptoKey = (key as Record<symbol, unknown> | undefined)?.[Symbol.toStringTag] === "CryptoKey";
  return isCryptoKey ? loadKeyConverter().getKeyData(key) : keyDataByObject.get(key as object);
}

function getKeyData(key: unknown): KeyData {
  return findKeyData(key) ?? throwInvalidType("key", "a KeyObject or a CryptoKey");
}

function serializeKey(data: KeyData): Bytes {
  return data instanceof Uint8Array ? data : native.encodeKey(getKeyType(data) === "public" ? "spki" : "pkcs8", data);
}

export class KeyObject {
  constructor() {
    throwInvalidType("the handle of a KeyObject", "created by createSecretKey, createPublicKey or createPrivateKey");
  }

  static from(key: unknown): KeyObject {
    return createKeyObject(key instanceof CryptoKey ? getKeyData(key) : throwInvalidType("key", "a CryptoKey"));
  }

  get type(): KeyType {
    return getKeyType(getKeyData(this));
  }

  get symmetricKeySize(): number | undefined {
    const data = getKeyData(this);
    return data instanceof Uint8Array ? data.length : undefined;
  }

  get asymmetricKeyType(): string | undefined {
    const data = getKeyData(this);
    if (data instanceof Uint8Array) return undefined;
    return OPENSSL_CURVE_NAMES[data.type] ? "ec" : data.type.toLowerCase();
  }

  get asymmetricKeyDetails(): object | undefined {
    const data = getKeyData(this);
    if (data instanceof Uint8Array) return undefined;
    if (data.type === "RSA") return { modulusLength: getModulusLength(data), publicExponent: decodeBigInt(data.publicParts[1]) };
    const namedCurve = OPENSSL_CURVE_NAMES[data.type];
    return namedCurve ? { namedCurve } : {};
  }

  export(options?: KeyEncoding) {
    const data = getKeyData(this);
    if (!(data instanceof Uint8Array)) return encodeKey(data, options);
    const format = options?.format ?? "buffer";
    if (format === "jwk") return encodeJwk(data);
    return format === "buffer" ? toBuffer(data.slice()) : throwInvalidValue("options.format", format, "buffer or jwk");
  }

  equals(otherKeyObject: unknown): boolean {
    if (!(otherKeyObject instanceof KeyObject)) throwInvalidType("otherKeyObject", "a KeyObject");
    return this.type === otherKeyObject.type && native.areEqual(serializeKey(getKeyData(this)), serializeKey(getKeyData(otherKeyObject)));
  }

  toCryptoKey(algorithm: unknown, extractable: unknown, keyUsages: Iterable<string>): object {
    const format = { secret: "raw", public: "spki", private: "pkcs8" }[this.type];
    return loadKeyConverter().importKey(format, serializeKey(getKeyData(this)), algorithm, Boolean(extractable), keyUsages);
  }
}
Object.defineProperty(KeyObject.prototype, Symbol.toStringTag, { value: "KeyObject", configurable: true });

export function createKeyObject(data: KeyData): KeyObject {
  const key: KeyObject = Object.create(KeyObject.prototype);
  keyDataByObject.set(key, data);
  return key;
}

function throwInvalidKeyType(data: KeyData, expected: string): never {
  throwError("ERR_CRYPTO_INVALID_KEY_OBJECT_TYPE", `Invalid key object type ${getKeyType(data)}, expected ${expected}.`, TypeError);
}

export function toSecretBytes(key: unknown, encoding?: string): Bytes {
  const data = findKeyData(key) ?? toBytes(key, "key", encoding);
  return data instanceof Uint8Array ? data : throwInvalidKeyType(data, "secret");
}

/** `input` is a key in any form, or an object with such a `key` and its encoding. */
export function toAsymmetricKey(input: unknown, requiresPrivateKey: boolean): AsymmetricKey {
  const hasOptions = typeof input === "object" && input !== null && !viewBytes(input) && !findKeyData(input);
  const options: KeyEncoding & { key?: unknown } = hasOptions ? input : { key: input };
  const data = findKeyData(options.key) ?? decodeKey(options.key, options, requiresPrivateKey);
  if (data instanceof Uint8Array || (requiresPrivateKey && getKeyType(data) !== "private")) {
    throwInvalidKeyType(data, requiresPrivateKey ? "private" : "private or public");
  }
  return requiresPrivateKey ? data : toPublicKey(data);
}

export function createSecretKey(key: unknown, encoding?: string): KeyObject {
  const bytes = toBytes(key, "key", encoding).slice();
  // `jsonwebtoken` uses a key as an HMAC secret if `createPublicKey` rejects it. With a public key that only Node.js
  // can decode, anyone could then forge a token, so the decoding error is thrown here too.
  if (/-----BEGIN (PUBLIC KEY|RSA PUBLIC KEY|CERTIFICATE)-----/.test(toBuffer(bytes).toString("latin1"))) decodePem(bytes, false);
  return createKeyObject(bytes);
}

export function createPrivateKey(key: unknown): KeyObject {
  if (findKeyData(key)) throwInvalidType("key", "an encoded key, not a key object");
  return createKeyObject(toAsymmetricKey(key, true));
}

export function createPublicKey(key: unknown): KeyObject {
  const data = findKeyData(key);
  if (data && getKeyType(data) !== "private") throwInvalidKeyType(data, "private");
  return createKeyObject(toAsymmetricKey(key, false));
}
