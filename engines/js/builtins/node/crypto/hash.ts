import type { TransformCallback, TransformOptions } from "node:stream";
import { type HashState, native } from "../../globals/crypto/native.ts";
import { encodeOutput, throwError, throwInvalidType, toBuffer, toInput } from "./arguments.ts";
import { toSecretBytes } from "./key-object.ts";
import { LazyTransform } from "./lazy-transform.ts";

const HASHES = "md5 sha1 sha224 sha256 sha3-224 sha3-256 sha3-384 sha3-512 sha384 sha512 sha512-224 sha512-256".split(" ");

export function getHashes(): string[] {
  return [...HASHES];
}

/** Accepts OpenSSL's aliases, such as `SHA-256`, `RSA-SHA256` and `sha256WithRSAEncryption`. */
export function normalizeHash(algorithm: unknown): string {
  if (typeof algorithm !== "string") throwInvalidType("the digest algorithm", "a string");
  if (HASHES.includes(algorithm)) return algorithm;
  const name = algorithm
    .toLowerCase()
    .replace(/^rsa-|withrsaencryption$/, "")
    .replace(/^sha2?-/, "sha")
    .replace("/", "-");
  if (HASHES.includes(name)) return name;
  throwError("ERR_CRYPTO_INVALID_DIGEST", `the digest ${algorithm} is not supported, expected one of ${HASHES.join(", ")}`, TypeError);
}

function throwFinalized(): never {
  throwError("ERR_CRYPTO_HASH_FINALIZED", "Digest already called");
}

class Digester extends LazyTransform {
  readonly #state: HashState;
  #isFinalized = false;

  constructor(state: HashState, options?: TransformOptions) {
    super(options);
    this.#state = state;
  }

  update(data: unknown, encoding?: string): this {
    if (this.#isFinalized) throwFinalized();
    this.#state.writeData(toInput(data, "data", encoding));
    return this;
  }

  digest(encoding?: string) {
    // A second call throws for a hash, and returns no bytes for an HMAC.
    if (this.#isFinalized) return this instanceof Hash ? throwFinalized() : encodeOutput(new Uint8Array(), encoding);
    this.#isFinalized = true;
    return encodeOutput(this.#state.computeDigest(), encoding);
  }

  _flush(callback: TransformCallback): void {
    callback(null, toBuffer(this.#state.computeDigest()));
  }

  protected static cloneState(digester: Digester): HashState {
    return digester.#isFinalized ? throwFinalized() : digester.#state.cloneState();
  }
}

export class Hash extends Digester {
  constructor(algorithm: unknown, options?: TransformOptions) {
    super(algorithm instanceof Hash ? Digester.cloneState(algorithm) : native.createHash(normalizeHash(algorithm), undefined), options);
  }

  copy(options?: TransformOptions): Hash {
    return new Hash(this, options);
  }
}

export class Hmac extends Digester {
  constructor(algorithm: unknown, key: unknown, options?: TransformOptions) {
    super(native.createHash(normalizeHash(algorithm), toSecretBytes(key, options?.encoding)), options);
  }
}

export function computeHash(algorithm: unknown, data: unknown, options: string | { outputEncoding?: string } = {}) {
  const encoding = typeof options === "string" ? options : (options.outputEncoding ?? "hex");
  return encodeOutput(native.computeDigest(normalizeHash(algorithm), undefined, toInput(data, "data")), encoding);
}
