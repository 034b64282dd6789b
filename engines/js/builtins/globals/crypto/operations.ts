/** Web Crypto's ciphers, signatures and derivations. The caller has checked that the key belongs to the algorithm. */

import {
  type Algorithm,
  convertErrors,
  readBytes,
  readHash,
  readInteger,
  readParameter,
  throwDomException,
  toNativeHash,
} from "./algorithm.ts";
import { addPadding, AES_BLOCK_SIZE, concatBytes, decodeBigInt, removePadding } from "./bytes.ts";
import { getKeyState, type KeyState } from "./crypto-key.ts";
import { type AsymmetricKey, type Bytes, generateSeed, getKeyType, native } from "./native.ts";

const NO_BYTES = new Uint8Array();
const GCM_TAG_LENGTHS = [32, 64, 96, 104, 112, 120, 128];

function throwOperationError(message: string): never {
  throwDomException("OperationError", message);
}

function readBlock(algorithm: Algorithm, member: string): Bytes {
  const block = readBytes(algorithm, member);
  return block.length === AES_BLOCK_SIZE ? block : throwOperationError(`algorithm.${member} has ${block.length} bytes, expected 16`);
}

function applyCbc(isEncrypting: boolean, algorithm: Algorithm, key: Bytes, data: Bytes): Bytes {
  const cipher = native.createCipher("cbc", isEncrypting, key, readBlock(algorithm, "iv"), NO_BYTES);
  if (isEncrypting) return cipher.transformData(addPadding(data));
  return removePadding(convertErrors("OperationError", () => cipher.transformData(data))) ?? throwOperationError("the padding is invalid");
}

function applyCtr(algorithm: Algorithm, key: Bytes, data: Bytes): Bytes {
  const counterBlock = readBlock(algorithm, "counter");
  const length = readInteger(algorithm, "length");
  if (length < 1 || length > 128) throwOperationError(`algorithm.length is ${length}, expected 1 to 128`);
  const period = 1n << BigInt(length);
  if (Math.ceil(data.length / AES_BLOCK_SIZE) > period) throwOperationError(`data has more blocks than a ${length}-bit counter has values`);
  const applyKeystream = (counter: Bytes, part: Bytes) => native.createCipher("ctr", true, key, counter, NO_BYTES).transformData(part);
  // The native counter has 128 bits, so the data is split where the last `length` bits wrap around.
  const initialValue = decodeBigInt(counterBlock);
  const wrapOffset = Number(period - (initialValue % period)) * AES_BLOCK_SIZE;
  if (wrapOffset >= data.length) return applyKeystream(counterBlock, data);
  const wrappedBlock = Uint8Array.fromHex((initialValue - (initialValue % period)).toString(16).padStart(2 * AES_BLOCK_SIZE, "0"));
  return concatBytes(applyKeystream(counterBlock, data.subarray(0, wrapOffset)), applyKeystream(wrappedBlock, data.subarray(wrapOffset)));
}

function applyGcm(isEncrypting: boolean, algorithm: Algorithm, key: Bytes, data: Bytes): Bytes {
  const iv = readBytes(algorithm, "iv");
  const tagLength = readInteger(algorithm, "tagLength", 128);
  if (iv.length < 12) throwOperationError(`algorithm.iv has ${iv.length} bytes, expected at least 12`);
  if (!GCM_TAG_LENGTHS.includes(tagLength)) throwOperationError(`algorithm.tagLength is ${tagLength}, expected one of ${GCM_TAG_LENGTHS}`);
  const tagSize = tagLength / 8;
  const cipher = native.createCipher("gcm", isEncrypting, key, iv, readBytes(algorithm, "additionalData", NO_BYTES));
  const output = cipher.transformData(isEncrypting ? data : data.subarray(0, -tagSize));
  const tag = cipher.computeTag().subarray(0, tagSize);
  if (isEncrypting) return concatBytes(output, tag);
  return native.areEqual(tag, data.subarray(-tagSize)) ? output : throwOperationError("the authentication tag does not match");
}

export function applyCipher(isEncrypting: boolean, algorithm: Algorithm, key: KeyState, data: Bytes): Bytes {
  const keyData = key.data;
  if (!(keyData instanceof Uint8Array)) {
    const label = readBytes(algorithm, "label", NO_BYTES);
    const hash = toNativeHash(key.algorithm.hash);
    return convertErrors("OperationError", () => native.applyOaep(isEncrypting, keyData, hash, label, data, generateSeed()));
  }
  if (algorithm.name === "AES-CBC") return applyCbc(isEncrypting, algorithm, keyData, data);
  if (algorithm.name === "AES-CTR") return applyCtr(algorithm, keyData, data);
  if (algorithm.name === "AES-GCM") return applyGcm(isEncrypting, algorithm, keyData, data);
  const minimumLength = isEncrypting ? 16 : 24;
  if (data.length < minimumLength) throwOperationError(`the AES-KW input has ${data.length} bytes, expected at least ${minimumLength}`);
  return convertErrors("OperationError", () => native.applyKeyWrap(isEncrypting, keyData, data));
}

/** Returns the arguments that signing and verification have in common. */
function prepareSignature(algorithm: Algorithm, key: KeyState, data: Bytes) {
  const hash = toNativeHash(algorithm.name === "ECDSA" ? readHash(algorithm) : key.algorithm.hash);
  const input = algorithm.name === "Ed25519" ? data : native.computeDigest(hash, undefined, data);
  const saltLength = algorithm.name === "RSA-PSS" ? readInteger(algorithm, "saltLength") : undefined;
  return { keyData: key.data as AsymmetricKey, hash, input, saltLength };
}

export function signData(algorithm: Algorithm, key: KeyState, data: Bytes): Bytes {
  if (key.data instanceof Uint8Array) return native.computeDigest(toNativeHash(key.algorithm.hash), key.data, data);
  const { keyData, hash, input, saltLength } = prepareSignature(algorithm, key, data);
  if (keyData.type === "RSA") return convertErrors("OperationError", () => native.signRsa(keyData, hash, input, saltLength, generateSeed()));
  return native.signOnCurve(keyData, input, false, keyData.type === "Ed25519" ? NO_BYTES : generateSeed());
}

export function verifySignature(algorithm: Algorithm, key: KeyState, signature: Bytes, data: Bytes): boolean {
  if (key.data instanceof Uint8Array) return native.areEqual(signData(algorithm, key, data), signature);
  const { keyData, hash, input, saltLength } = prepareSignature(algorithm, key, data);
  if (keyData.type !== "RSA") return native.verifyOnCurve(keyData, input, false, signature);
  return convertErrors("OperationError", () => native.verifyRsa(keyData, hash, input, saltLength, signature));
}

function deriveSharedBits(algorithm: Algorithm, privateKey: AsymmetricKey, length: number | null): Bytes {
  const peer = getKeyState(readParameter(algorithm, "public"));
  const publicKey = peer.data as AsymmetricKey;
  if (getKeyType(publicKey) !== "public" || peer.algorithm.name !== algorithm.name || publicKey.type !== privateKey.type) {
    throwDomException("InvalidAccessError", `algorithm.public must be a public ${algorithm.name} key on ${privateKey.type}`);
  }
  const secret = convertErrors("OperationError", () => native.deriveSharedSecret(privateKey, publicKey));
  if (length === null) return secret;
  if (length > secret.length * 8) throwOperationError(`length is ${length}, expected at most ${secret.length * 8}`);
  const bits = secret.slice(0, Math.ceil(length / 8));
  if (length % 8 !== 0) bits[bits.length - 1] &= 0xff00 >> length % 8;
  return bits;
}

export function deriveBits(algorithm: Algorithm, { data }: KeyState, length: number | null): Bytes {
  if (!(data instanceof Uint8Array)) return deriveSharedBits(algorithm, data, length);
  const hash = toNativeHash(readHash(algorithm));
  const salt = readBytes(algorithm, "salt");
  if (length === null || length % 8 !== 0) throwOperationError(`length is ${length}, expected a multiple of 8`);
  if (algorithm.name === "HKDF") {
    const info = readBytes(algorithm, "info");
    return convertErrors("OperationError", () => native.deriveHkdf(hash, data, salt, info, length / 8));
  }
  const iterations = readInteger(algorithm, "iterations") || throwOperationError("algorithm.iterations must not be 0");
  return native.derivePbkdf2(hash, data, salt, iterations, length / 8);
}
