import { native } from "../../globals/crypto/native.ts";
import { requireInteger, throwError, toBuffer, toBytes, toInput } from "./arguments.ts";
import { normalizeHash } from "./hash.ts";
import { toSecretBytes } from "./key-object.ts";

export function pbkdf2Sync(password: unknown, salt: unknown, iterations: unknown, keylen: unknown, digest: unknown) {
  const inputs = [toInput(password, "password"), toInput(salt, "salt"), requireInteger(iterations, "iterations", 1)] as const;
  return toBuffer(native.derivePbkdf2(normalizeHash(digest), ...inputs, requireInteger(keylen, "keylen")));
}

export function hkdfSync(digest: unknown, ikm: unknown, salt: unknown, info: unknown, keylen: unknown): ArrayBuffer {
  const hash = normalizeHash(digest);
  const length = requireInteger(keylen, "keylen");
  const maxLength = 255 * native.computeDigest(hash, undefined, "").length;
  if (length > maxLength) throwError("ERR_CRYPTO_INVALID_KEYLEN", `keylen is ${length}, expected at most ${maxLength}`, RangeError);
  return native.deriveHkdf(hash, toSecretBytes(ikm), toBytes(salt, "salt"), toBytes(info, "info"), length).buffer;
}

export function scryptSync(password: unknown, salt: unknown, keylen: unknown, options: Record<string, unknown> = {}) {
  // 0 selects the default.
  const cost = requireInteger(options.N ?? options.cost ?? 0, "N") || 16384;
  const blockSize = requireInteger(options.r ?? options.blockSize ?? 0, "r") || 8;
  const parallelization = requireInteger(options.p ?? options.parallelization ?? 0, "p") || 1;
  const maxmem = requireInteger(options.maxmem ?? 0, "maxmem", 0, Number.MAX_SAFE_INTEGER) || 32 << 20;
  const logCost = 31 - Math.clz32(cost);
  if (cost < 2 || cost !== 2 ** logCost || logCost >= 16 * blockSize || 128 * blockSize * (cost + parallelization + 2) > maxmem) {
    const message = `the scrypt parameters N=${cost}, r=${blockSize}, p=${parallelization} are invalid or need more than maxmem=${maxmem}`;
    throwError("ERR_CRYPTO_INVALID_SCRYPT_PARAMS", message, RangeError);
  }
  const inputs = [toInput(password, "password"), toInput(salt, "salt")] as const;
  return toBuffer(native.deriveScrypt(...inputs, logCost, blockSize, parallelization, requireInteger(keylen, "keylen")));
}
