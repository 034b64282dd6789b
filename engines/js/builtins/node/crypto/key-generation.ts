import { type AsymmetricKey, generateSeed, native, toPublicKey } from "../../globals/crypto/native.ts";
import { fillRandom } from "../../globals/crypto/random.ts";
import { requireCallback, requireInteger, runWithCallback, throwError, throwInvalidValue, throwUnsupported } from "./arguments.ts";
import { encodeKey, type KeyEncoding } from "./key-encoding.ts";
import { createKeyObject, type KeyObject, OPENSSL_CURVE_NAMES } from "./key-object.ts";

interface KeyPairOptions {
  modulusLength?: unknown;
  publicExponent?: unknown;
  namedCurve?: string;
  paramEncoding?: string;
  publicKeyEncoding?: KeyEncoding;
  privateKeyEncoding?: KeyEncoding;
}

function generatePrivateKey(type: unknown, options: KeyPairOptions): AsymmetricKey {
  const { publicExponent = 65537, namedCurve, paramEncoding } = options;
  if (type === "rsa") {
    const modulusLength = requireInteger(options.modulusLength, "modulusLength");
    return native.generateRsaKey(modulusLength, requireInteger(publicExponent, "publicExponent"), generateSeed());
  }
  if (type === "ed25519") return native.generateCurveKey("Ed25519", generateSeed());
  if (type === "x25519") return native.generateCurveKey("X25519", generateSeed());
  if (type !== "ec") throwInvalidValue("type", type, "rsa, ec, ed25519 or x25519");
  if (paramEncoding === "explicit") throwUnsupported("paramEncoding explicit");
  const [curve] =
    Object.entries(OPENSSL_CURVE_NAMES).find((names) => names.includes(namedCurve)) ??
    throwError("ERR_CRYPTO_INVALID_CURVE", `namedCurve is ${namedCurve}, expected P-256, P-384 or P-521`, TypeError);
  return native.generateCurveKey(curve, generateSeed());
}

export function generateKeyPairSync(type: unknown, options: KeyPairOptions = {}) {
  const key = generatePrivateKey(type, options);
  const exportKey = (data: AsymmetricKey, encoding?: KeyEncoding) => (encoding ? encodeKey(data, encoding) : createKeyObject(data));
  return { publicKey: exportKey(toPublicKey(key), options.publicKeyEncoding), privateKey: exportKey(key, options.privateKeyEncoding) };
}

type KeyPair = ReturnType<typeof generateKeyPairSync>;

export function generateKeyPair(type: unknown, ...parameters: unknown[]): void {
  const callback: (error: Error | null, publicKey?: unknown, privateKey?: unknown) => void = requireCallback(parameters.pop());
  const reportOutcome = (error: Error | null, pair?: KeyPair) => callback(error, pair?.publicKey, pair?.privateKey);
  runWithCallback(reportOutcome, () => generateKeyPairSync(type, parameters[0] as KeyPairOptions | undefined));
}
Object.defineProperty(generateKeyPair, Symbol.for("nodejs.util.promisify.custom"), {
  value: async (type: unknown, options?: KeyPairOptions) => generateKeyPairSync(type, options),
});

export function generateKeySync(type: unknown, options?: { length?: unknown }): KeyObject {
  if (type !== "aes" && type !== "hmac") throwInvalidValue("type", type, "aes or hmac");
  const length = requireInteger(options?.length, "options.length", 8);
  if (type === "aes" && ![128, 192, 256].includes(length)) throwInvalidValue("options.length", length, "128, 192 or 256");
  return createKeyObject(fillRandom(new Uint8Array(length >> 3)));
}
