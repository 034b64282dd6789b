/** Generates, imports and exports a `CryptoKey`. */

import {
  type Algorithm,
  convertErrors,
  KEY_ALGORITHMS,
  KEY_USAGES,
  normalizeAlgorithm,
  readAsymmetricType,
  readBytes,
  readHash,
  readInteger,
  requireBytes,
  throwDomException,
} from "./algorithm.ts";
import { decodeBigInt } from "./bytes.ts";
import { createCryptoKey, getKeyState, type KeyAlgorithm, normalizeUsages, validateUsages } from "./crypto-key.ts";
import { decodeJwk, encodeJwk } from "./jwk.ts";
import { type AsymmetricKey, type Bytes, generateSeed, getKeyType, getModulusLength, type KeyData, native, toPublicKey } from "./native.ts";
import { fillRandom } from "./random.ts";

const AES_KEY_LENGTHS = [128, 192, 256];
const KEY_FORMATS = ["raw", "raw-secret", "raw-public", "spki", "pkcs8", "jwk"];

const isKdf = (name: string) => name === "HKDF" || name === "PBKDF2";

/** Returns the length in bits of a secret key that is generated or derived. A KDF's key has none. */
export function readKeyLength(algorithm: Algorithm): number | null {
  if (isKdf(algorithm.name)) return null;
  if (algorithm.name === "HMAC") {
    const blockLength = ["SHA-1", "SHA-256"].includes(readHash(algorithm).name) ? 512 : 1024;
    const length = readInteger(algorithm, "length", blockLength);
    if (length % 8 !== 0) throwDomException("NotSupportedError", `algorithm.length is ${length}, expected a multiple of 8`);
    return length || throwDomException("OperationError", "algorithm.length must not be 0");
  }
  const length = readInteger(algorithm, "length");
  if (AES_KEY_LENGTHS.includes(length)) return length;
  throwDomException("OperationError", `algorithm.length is ${length}, expected 128, 192 or 256`);
}

function describeSecretKey(algorithm: Algorithm, data: Bytes): KeyAlgorithm {
  const { name } = algorithm;
  const length = data.length * 8;
  if (isKdf(name)) return { name };
  const isValid = name === "HMAC" ? length > 0 && readInteger(algorithm, "length", length) === length : AES_KEY_LENGTHS.includes(length);
  if (!isValid) throwDomException("DataError", `a key of ${length} bits is invalid for these ${name} parameters`);
  return name === "HMAC" ? { name, hash: readHash(algorithm), length } : { name, length };
}

function describeAsymmetricKey(algorithm: Algorithm, data: AsymmetricKey): KeyAlgorithm {
  const { name } = algorithm;
  if (data.type !== "RSA") return name.startsWith("EC") ? { name, namedCurve: data.type } : { name };
  return { name, modulusLength: getModulusLength(data), publicExponent: data.publicParts[1].slice(), hash: readHash(algorithm) };
}

function generateAsymmetricKey(algorithm: Algorithm): AsymmetricKey {
  const type = readAsymmetricType(algorithm);
  if (type !== "RSA") return native.generateCurveKey(type, generateSeed());
  readHash(algorithm);
  const modulusLength = readInteger(algorithm, "modulusLength");
  const publicExponent = Number(decodeBigInt(readBytes(algorithm, "publicExponent")));
  return convertErrors("OperationError", () => native.generateRsaKey(modulusLength, publicExponent, generateSeed()));
}

export function generateKey(identifier: unknown, extractable: boolean, keyUsages: Iterable<string>): object {
  const usages = normalizeUsages(keyUsages);
  const algorithm = normalizeAlgorithm(identifier, KEY_ALGORITHMS.filter((name) => !isKdf(name)));
  const permittedUsages = KEY_USAGES[algorithm.name];
  if (permittedUsages.secret) {
    validateUsages(usages, algorithm, "secret");
    const data = fillRandom(new Uint8Array((readKeyLength(algorithm) ?? 0) / 8));
    return createCryptoKey({ data, algorithm: describeSecretKey(algorithm, data), extractable, usages });
  }
  validateUsages(usages, algorithm, "public", "private");
  const privateData = generateAsymmetricKey(algorithm);
  const createKey = (data: AsymmetricKey, type: KeyType) =>
    createCryptoKey({
      data,
      algorithm: describeAsymmetricKey(algorithm, data),
      extractable: extractable || type === "public",
      usages: usages.filter((usage) => permittedUsages[type]?.includes(usage)),
    });
  return { publicKey: createKey(toPublicKey(privateData), "public"), privateKey: createKey(privateData, "private") };
}

/** Returns the `alg` member that an exported JWK has. */
function getJwkAlgorithm({ name, hash, length }: KeyAlgorithm): string | undefined {
  const hashSize = hash?.name.slice("SHA-".length);
  if (name.startsWith("AES-")) return `A${length}${name.slice("AES-".length)}`;
  if (name === "RSA-OAEP") return hashSize === "1" ? name : `${name}-${hashSize}`;
  if (name === "Ed25519") return name;
  const prefix = { HMAC: "HS", "RSASSA-PKCS1-v1_5": "RS", "RSA-PSS": "PS" }[name];
  return prefix && `${prefix}${hashSize}`;
}

function validateJwkMetadata(jwk: JsonWebKey, algorithm: KeyAlgorithm, extractable: boolean, usages: string[]): void {
  const { name, namedCurve } = algorithm;
  const expectedUse = /^(HMAC|RSASSA|RSA-PSS|ECDSA|Ed25519)/.test(name) ? "sig" : "enc";
  const expectedAlg = name === "ECDSA" ? `ES${namedCurve?.slice("P-".length).replace("521", "512")}` : getJwkAlgorithm(algorithm);
  const operations = jwk.key_ops;
  const validity = {
    use: jwk.use === undefined || usages.length === 0 || jwk.use === expectedUse,
    key_ops: !operations || (new Set(operations).size === operations.length && usages.every((usage) => operations.includes(usage))),
    ext: jwk.ext !== false || !extractable,
    alg: jwk.alg === undefined || expectedAlg === undefined || jwk.alg === expectedAlg || (name === "Ed25519" && jwk.alg === "EdDSA"),
  };
  for (const [member, isValid] of Object.entries(validity)) {
    if (!isValid) throwDomException("DataError", `the JWK member "${member}" conflicts with algorithm, extractable or keyUsages`);
  }
}

/** Returns the type of key that `format` holds for the algorithm `name`. For `jwk`, it returns undefined. */
function getFormatKeyType(format: string, name: string): KeyType | undefined {
  if (!KEY_FORMATS.includes(format)) throw new TypeError(`format is ${format}, expected one of ${KEY_FORMATS.join(", ")}`);
  if (format === "jwk" && !isKdf(name)) return undefined;
  if (KEY_USAGES[name].secret) {
    if (format === "raw" || format === "raw-secret") return "secret";
  } else if (format === "pkcs8") return "private";
  else if (format === "spki" || (format !== "raw-secret" && !name.startsWith("RSA"))) return "public";
  throwDomException("NotSupportedError", `the format ${format} is not supported for ${name}`);
}

function decodeKeyData(format: string, keyData: unknown, asymmetricType: string | undefined): KeyData {
  if (format === "jwk") return convertErrors("DataError", () => decodeJwk(keyData as JsonWebKey));
  const bytes = requireBytes(keyData, "keyData");
  if (asymmetricType === undefined) return bytes.slice();
  return convertErrors("DataError", () =>
    format === "spki" || format === "pkcs8"
      ? native.decodeKey(format, bytes)
      : native.normalizeKey({ type: asymmetricType, publicParts: [bytes], privateParts: [] }),
  );
}

export function importKey(format: string, keyData: unknown, identifier: unknown, extractable: boolean, keyUsages: Iterable<string>) {
  const usages = normalizeUsages(keyUsages);
  const algorithm = normalizeAlgorithm(identifier, KEY_ALGORITHMS);
  const { name } = algorithm;
  if (typeof keyData !== "object" || keyData === null) throw new TypeError("keyData must be a buffer or a JWK object");
  const expectedType = KEY_USAGES[name].secret ? undefined : readAsymmetricType(algorithm);
  const jwk: JsonWebKey = keyData;
  const keyType = getFormatKeyType(format, name) ?? (expectedType ? (jwk.d === undefined ? "public" : "private") : "secret");
  validateUsages(usages, algorithm, keyType);
  if (isKdf(name) && extractable) throwDomException("SyntaxError", `extractable must be false for ${name}`);

  const data = decodeKeyData(format, keyData, expectedType);
  const actualType = data instanceof Uint8Array ? undefined : data.type;
  if (actualType !== expectedType) {
    throwDomException("DataError", `the key type is ${actualType ?? "secret"}, expected ${expectedType ?? "secret"}`);
  }
  const keyAlgorithm = data instanceof Uint8Array ? describeSecretKey(algorithm, data) : describeAsymmetricKey(algorithm, data);
  if (format === "jwk") validateJwkMetadata(jwk, keyAlgorithm, extractable, usages);
  return createCryptoKey({ data, algorithm: keyAlgorithm, extractable, usages });
}

export function exportKey(format: string, key: unknown): Bytes | JsonWebKey {
  const { data, algorithm, extractable, usages } = getKeyState(key);
  const expectedType = getFormatKeyType(format, algorithm.name);
  if (!extractable) throwDomException("InvalidAccessError", "the key is not extractable");
  if (expectedType === undefined) {
    const alg = getJwkAlgorithm(algorithm);
    return { key_ops: [...usages], ext: true, ...(alg && { alg }), ...encodeJwk(data) };
  }
  if (getKeyType(data) !== expectedType) throwDomException("InvalidAccessError", `the format ${format} requires a ${expectedType} key`);
  if (data instanceof Uint8Array) return data.slice();
  return format === "spki" || format === "pkcs8" ? native.encodeKey(format, data) : data.publicParts[0].slice();
}
