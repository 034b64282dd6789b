/** Signatures, RSA-OAEP and key agreement. */

import type { TransformOptions } from "node:stream";
import { type AsymmetricKey, type Bytes, generateSeed, getModulusLength, type HashState, native } from "../../globals/crypto/native.ts";
import {
  addErrorCode,
  encodeOutput,
  requireInteger,
  runWithCallback,
  throwError,
  throwInvalidValue,
  throwUnsupported,
  toBuffer,
  toBytes,
  toInput,
} from "./arguments.ts";
import { normalizeHash } from "./hash.ts";
import { toAsymmetricKey } from "./key-object.ts";
import { LazyTransform } from "./lazy-transform.ts";

export const constants = Object.freeze({
  RSA_PKCS1_PADDING: 1,
  RSA_NO_PADDING: 3,
  RSA_PKCS1_OAEP_PADDING: 4,
  RSA_X931_PADDING: 5,
  RSA_PKCS1_PSS_PADDING: 6,
  RSA_PSS_SALTLEN_DIGEST: -1,
  RSA_PSS_SALTLEN_MAX_SIGN: -2,
  RSA_PSS_SALTLEN_AUTO: -2,
});

type NamedDigest = [hash: string, digest: Bytes];

/** The options that accompany a key. A key without options has none of these properties. */
interface KeyOptions {
  padding?: number;
  saltLength?: number;
  dsaEncoding?: string;
  context?: unknown;
  oaepHash?: string;
  oaepLabel?: unknown;
  mgf1Hash?: string;
  encoding?: string;
}

/** Returns undefined for PKCS #1 v1.5, and a negative length if the key determines it. */
function readSaltLength({ padding = constants.RSA_PKCS1_PADDING, saltLength = -2 }: KeyOptions, digest: Bytes): number | undefined {
  if (padding === constants.RSA_PKCS1_PADDING) return undefined;
  if (padding !== constants.RSA_PKCS1_PSS_PADDING) throwUnsupported(`an RSA signature with padding ${padding}`);
  return saltLength === constants.RSA_PSS_SALTLEN_DIGEST ? digest.length : requireInteger(saltLength, "saltLength", -2, 0xffff);
}

function usesDerSignature({ dsaEncoding = "der" }: KeyOptions): boolean {
  if (dsaEncoding !== "der" && dsaEncoding !== "ieee-p1363") throwInvalidValue("dsaEncoding", dsaEncoding, "der or ieee-p1363");
  return dsaEncoding === "der";
}

function signDigest(key: AsymmetricKey, options: KeyOptions, hash: string, digest: Bytes): Bytes {
  if (key.type !== "RSA") return native.signOnCurve(key, digest, usesDerSignature(options), generateSeed());
  let saltLength = readSaltLength(options, digest);
  if (saltLength === constants.RSA_PSS_SALTLEN_MAX_SIGN) saltLength = Math.ceil((getModulusLength(key) - 1) / 8) - digest.length - 2;
  return native.signRsa(key, hash, digest, saltLength, generateSeed());
}

function verifyDigest(key: AsymmetricKey, options: KeyOptions, hash: string, digest: Bytes, signature: Bytes): boolean {
  if (key.type !== "RSA") return native.verifyOnCurve(key, digest, usesDerSignature(options), signature);
  return native.verifyRsa(key, hash, digest, readSaltLength(options, digest), signature);
}

/** Ed25519 signs the message itself, so it cannot be used with a hash. */
function toDigestKey(key: unknown, requiresPrivateKey: boolean): AsymmetricKey {
  const data = toAsymmetricKey(key, requiresPrivateKey);
  if (data.type === "Ed25519") throwError("ERR_CRYPTO_UNSUPPORTED_OPERATION", "an Ed25519 key requires sign or verify with algorithm null");
  return data;
}

class SignatureStream extends LazyTransform {
  readonly #hash: string;
  #state?: HashState;

  constructor(algorithm: unknown, options?: TransformOptions) {
    super(options);
    this.#hash = normalizeHash(algorithm);
    this.#state = native.createHash(this.#hash, undefined);
  }

  #getState(): HashState {
    return this.#state ?? throwError("ERR_CRYPTO_INVALID_STATE", "sign or verify has already been called");
  }

  update(data: unknown, encoding?: string): this {
    this.#getState().writeData(toInput(data, "data", encoding));
    return this;
  }

  protected static finalizeDigest(stream: SignatureStream): NamedDigest {
    const digest = stream.#getState().computeDigest();
    stream.#state = undefined;
    return [stream.#hash, digest];
  }
}

export class Sign extends SignatureStream {
  sign(privateKey: KeyOptions, outputEncoding?: string) {
    return encodeOutput(signDigest(toDigestKey(privateKey, true), privateKey, ...SignatureStream.finalizeDigest(this)), outputEncoding);
  }
}

export class Verify extends SignatureStream {
  verify(key: KeyOptions, signature: unknown, signatureEncoding?: string): boolean {
    const bytes = toBytes(signature, "signature", signatureEncoding);
    return verifyDigest(toDigestKey(key, false), key, ...SignatureStream.finalizeDigest(this), bytes);
  }
}

/** Returns undefined for Ed25519, which has no separate digest. */
function digestMessage(algorithm: unknown, data: unknown, key: AsymmetricKey, options: KeyOptions): NamedDigest | undefined {
  if (options.context !== undefined) throwUnsupported("a signature with a context");
  if (key.type === "Ed25519") {
    if (algorithm) throwError("ERR_OSSL_INVALID_DIGEST", `algorithm is ${algorithm}, expected null for an Ed25519 key`);
    return undefined;
  }
  const hash = normalizeHash(algorithm ?? "sha256");
  return [hash, native.computeDigest(hash, undefined, toInput(data, "data"))];
}

export function sign(algorithm: unknown, data: unknown, privateKey: KeyOptions, callback?: unknown) {
  const key = toAsymmetricKey(privateKey, true);
  const createSignature = () => {
    const digest = digestMessage(algorithm, data, key, privateKey);
    if (digest) return toBuffer(signDigest(key, privateKey, ...digest));
    return toBuffer(native.signOnCurve(key, toInput(data, "data"), false, new Uint8Array()));
  };
  return callback === undefined ? createSignature() : runWithCallback(callback, createSignature);
}

export function verify(algorithm: unknown, data: unknown, publicKey: KeyOptions, signature: unknown, callback?: unknown) {
  const key = toAsymmetricKey(publicKey, false);
  const verifySignature = () => {
    const bytes = toBytes(signature, "signature");
    const digest = digestMessage(algorithm, data, key, publicKey);
    return digest ? verifyDigest(key, publicKey, ...digest, bytes) : native.verifyOnCurve(key, toInput(data, "data"), false, bytes);
  };
  return callback === undefined ? verifySignature() : runWithCallback(callback, verifySignature);
}

export function applyOaep(isEncrypting: boolean, options: KeyOptions, buffer: unknown) {
  const key = toAsymmetricKey(options, !isEncrypting);
  const { padding = constants.RSA_PKCS1_OAEP_PADDING, oaepHash = "sha1", mgf1Hash = oaepHash, oaepLabel = "", encoding } = options;
  const hash = normalizeHash(oaepHash);
  if (key.type !== "RSA") throwInvalidValue("the key type", key.type, "RSA");
  if (padding !== constants.RSA_PKCS1_OAEP_PADDING) throwUnsupported(`RSA encryption with padding ${padding} instead of OAEP`);
  if (normalizeHash(mgf1Hash) !== hash) throwUnsupported("an mgf1Hash that differs from oaepHash");
  const inputs = [toBytes(oaepLabel, "oaepLabel", encoding), toBytes(buffer, "buffer", encoding)] as const;
  const code = isEncrypting ? "ERR_OSSL_RSA_DATA_TOO_LARGE_FOR_KEY_SIZE" : "ERR_OSSL_RSA_OAEP_DECODING_ERROR";
  return toBuffer(addErrorCode(code, () => native.applyOaep(isEncrypting, key, hash, ...inputs, generateSeed())));
}

export function diffieHellman({ privateKey, publicKey }: { privateKey: unknown; publicKey: unknown }, callback?: unknown) {
  const keys = [toAsymmetricKey(privateKey, true), toAsymmetricKey(publicKey, false)] as const;
  const deriveSecret = () => toBuffer(addErrorCode("ERR_CRYPTO_INCOMPATIBLE_KEY", () => native.deriveSharedSecret(...keys)));
  return callback === undefined ? deriveSecret() : runWithCallback(callback, deriveSecret);
}
