import type { TransformCallback, TransformOptions } from "node:stream";
import type { StringDecoder } from "node:string_decoder";
import { requireBuiltin } from "../../../kernel/api.ts";
import { addPadding, AES_BLOCK_SIZE, concatBytes, removePadding } from "../../globals/crypto/bytes.ts";
import { type Bytes, type CipherState, native } from "../../globals/crypto/native.ts";
import { throwError, throwInvalidType, toBuffer, toBytes } from "./arguments.ts";
import { toSecretBytes } from "./key-object.ts";
import { LazyTransform } from "./lazy-transform.ts";

export type CipherOptions = TransformOptions & { authTagLength?: number };

const CIPHER_PATTERN = /^aes-?(128|192|256)(?:-(cbc|ctr|ecb|gcm))?$/;
const GCM_TAG_LENGTHS = [4, 8, 12, 13, 14, 15, 16];
const NO_BYTES = new Uint8Array();

export function getCiphers(): string[] {
  return [128, 192, 256].flatMap((length) => ["cbc", "ctr", "ecb", "gcm"].map((mode) => `aes-${length}-${mode}`));
}

function throwInvalidState(method: string): never {
  throwError("ERR_CRYPTO_INVALID_STATE", `Invalid state for operation ${method}`);
}

function throwInvalidTagLength(length: number): never {
  throwError("ERR_CRYPTO_INVALID_AUTH_TAG", `Invalid authentication tag length: ${length}`, TypeError);
}

class AesCipher extends LazyTransform {
  readonly #isEncrypting: boolean;
  readonly #mode: string;
  readonly #key: Bytes;
  readonly #iv: Bytes;
  readonly #tagLength: number;
  /** It is created with the first data, when the additional data is complete. */
  #state?: CipherState;
  #additionalData = NO_BYTES;
  #bufferedInput = NO_BYTES;
  #tag?: Bytes;
  #usesPadding = true;
  #isFinalized = false;
  #decoder?: StringDecoder;

  constructor(isEncrypting: boolean, algorithm: unknown, key: unknown, iv: unknown, options?: CipherOptions) {
    super(options);
    if (typeof algorithm !== "string") throwInvalidType("algorithm", "a string");
    const [, keyLength, mode = "cbc"] =
      CIPHER_PATTERN.exec(algorithm.toLowerCase()) ??
      throwError("ERR_CRYPTO_UNKNOWN_CIPHER", `the cipher ${algorithm} is not supported, expected AES in CBC, CTR, ECB or GCM mode`);
    this.#isEncrypting = isEncrypting;
    this.#mode = mode;
    this.#key = toSecretBytes(key, options?.encoding).slice();
    this.#iv = iv === null ? NO_BYTES : toBytes(iv, "iv").slice();
    this.#tagLength = options?.authTagLength ?? AES_BLOCK_SIZE;
    const isIvValid = mode === "gcm" ? this.#iv.length > 0 : this.#iv.length === (mode === "ecb" ? 0 : AES_BLOCK_SIZE);
    if (!isIvValid) throwError("ERR_CRYPTO_INVALID_IV", "Invalid initialization vector", TypeError);
    if (this.#key.length * 8 !== Number(keyLength)) throwError("ERR_CRYPTO_INVALID_KEYLEN", "Invalid key length", RangeError);
    if (mode === "gcm" && !GCM_TAG_LENGTHS.includes(this.#tagLength)) throwInvalidTagLength(this.#tagLength);
  }

  #getState(): CipherState {
    return (this.#state ??= native.createCipher(this.#mode, this.#isEncrypting, this.#key, this.#iv, this.#additionalData));
  }

  /** A `StringDecoder` keeps the bytes of a character or a base64 group that spans two calls. */
  #encodeOutput(bytes: Bytes, encoding: string | undefined) {
    const buffer = toBuffer(bytes);
    if (!encoding || encoding === "buffer") return buffer;
    const decoderModule = requireBuiltin<{ StringDecoder: typeof StringDecoder }>("node:string_decoder");
    this.#decoder ??= new decoderModule.StringDecoder(encoding as BufferEncoding);
    return this.#isFinalized ? this.#decoder.end(buffer) : this.#decoder.write(buffer);
  }

  update(data: unknown, inputEncoding?: string, outputEncoding?: string) {
    if (this.#isFinalized) throwInvalidState("update");
    let input = toBytes(data, "data", inputEncoding);
    if (this.#mode === "cbc" || this.#mode === "ecb") {
      input = concatBytes(this.#bufferedInput, input);
      // The last block of a ciphertext contains the padding, which `final` removes.
      const retainedLength = input.length % AES_BLOCK_SIZE || (this.#usesPadding && !this.#isEncrypting ? AES_BLOCK_SIZE : 0);
      const outputLength = Math.max(0, input.length - retainedLength);
      this.#bufferedInput = input.slice(outputLength);
      input = input.subarray(0, outputLength);
    }
    return this.#encodeOutput(this.#getState().transformData(input), outputEncoding);
  }

  #finalizeBlocks(): Bytes {
    const input = this.#usesPadding && this.#isEncrypting ? addPadding(this.#bufferedInput) : this.#bufferedInput;
    const removesPadding = this.#usesPadding && !this.#isEncrypting;
    if (input.length % AES_BLOCK_SIZE !== 0 || (removesPadding && input.length === 0)) {
      throwError("ERR_OSSL_WRONG_FINAL_BLOCK_LENGTH", "wrong final block length: the data is not a multiple of 16 bytes");
    }
    const output = this.#getState().transformData(input);
    return removesPadding ? (removePadding(output) ?? throwError("ERR_OSSL_BAD_DECRYPT", "bad decrypt: the padding is invalid")) : output;
  }

  #finalizeTag(): void {
    const tag = this.#getState().computeTag().slice(0, this.#tagLength);
    if (this.#isEncrypting) this.#tag = tag;
    else if (!this.#tag || !native.areEqual(tag, this.#tag)) throw new Error("Unsupported state or unable to authenticate data");
  }

  final(outputEncoding?: string) {
    if (this.#isFinalized) throwInvalidState("final");
    this.#isFinalized = true;
    if (this.#mode === "gcm") this.#finalizeTag();
    return this.#encodeOutput(this.#mode === "cbc" || this.#mode === "ecb" ? this.#finalizeBlocks() : new Uint8Array(), outputEncoding);
  }

  setAutoPadding(autoPadding?: unknown): this {
    if (this.#isFinalized) throwInvalidState("setAutoPadding");
    this.#usesPadding = Boolean(autoPadding);
    return this;
  }

  setAAD(buffer: unknown, options?: { encoding?: string }): this {
    if (this.#mode !== "gcm" || this.#state) throwInvalidState("setAAD");
    this.#additionalData = concatBytes(this.#additionalData, toBytes(buffer, "buffer", options?.encoding));
    return this;
  }

  getAuthTag() {
    return this.#isEncrypting && this.#tag ? toBuffer(this.#tag.slice()) : throwInvalidState("getAuthTag");
  }

  setAuthTag(buffer: unknown, encoding?: string): this {
    if (this.#mode !== "gcm" || this.#isEncrypting || this.#tag || this.#isFinalized) throwInvalidState("setAuthTag");
    const tag = toBytes(buffer, "buffer", encoding).slice();
    if (tag.length !== this.#tagLength) throwInvalidTagLength(tag.length);
    this.#tag = tag;
    return this;
  }

  _transform(chunk: unknown, encoding: string, callback: TransformCallback): void {
    callback(null, this.update(chunk, encoding));
  }

  _flush(callback: TransformCallback): void {
    let output;
    try {
      output = this.final();
    } catch (error) {
      return callback(error as Error);
    }
    callback(null, output);
  }
}

export class Cipheriv extends AesCipher {
  constructor(algorithm: unknown, key: unknown, iv: unknown, options?: CipherOptions) {
    super(true, algorithm, key, iv, options);
  }
}

export class Decipheriv extends AesCipher {
  constructor(algorithm: unknown, key: unknown, iv: unknown, options?: CipherOptions) {
    super(false, algorithm, key, iv, options);
  }
}
