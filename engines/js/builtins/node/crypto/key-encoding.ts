/** Converts asymmetric keys to and from PEM, DER and JWK, as the options of `node:crypto` select. */

import { decodeJwk, encodeJwk } from "../../globals/crypto/jwk.ts";
import { type AsymmetricKey, type Bytes, getKeyType, type KeyFormat, native } from "../../globals/crypto/native.ts";
import { addErrorCode, throwError, throwInvalidType, throwInvalidValue, throwUnsupported, toBuffer, toBytes } from "./arguments.ts";

export interface KeyEncoding {
  format?: string;
  type?: string;
  encoding?: string;
  cipher?: string;
  passphrase?: unknown;
}

/** In the order of preference, if a text has several blocks. */
const PEM_LABELS: Record<KeyFormat, string> = {
  spki: "PUBLIC KEY",
  "pkcs1-public": "RSA PUBLIC KEY",
  certificate: "CERTIFICATE",
  pkcs8: "PRIVATE KEY",
  "pkcs1-private": "RSA PRIVATE KEY",
  sec1: "EC PRIVATE KEY",
};
const PRIVATE_FORMATS: Record<string, KeyFormat | undefined> = { pkcs1: "pkcs1-private", pkcs8: "pkcs8", sec1: "sec1" };
const PUBLIC_FORMATS: Record<string, KeyFormat | undefined> = { pkcs1: "pkcs1-public", spki: "spki" };
const DECODING_ERROR = "ERR_OSSL_UNSUPPORTED";

export function decodePem(bytes: Bytes, requiresPrivateKey: boolean): AsymmetricKey {
  const text = toBuffer(bytes).toString("latin1");
  const formats = Object.values(PRIVATE_FORMATS) as KeyFormat[];
  for (const format of requiresPrivateKey ? formats : (Object.keys(PEM_LABELS) as KeyFormat[])) {
    const label = PEM_LABELS[format];
    const body = text.split(`-----BEGIN ${label}-----`, 2)[1]?.split(`-----END ${label}-----`, 1)[0];
    if (body === undefined || body.includes("Proc-Type")) continue;
    return addErrorCode(DECODING_ERROR, () => native.decodeKey(format, Uint8Array.fromBase64(body)));
  }
  if (/BEGIN ENCRYPTED|Proc-Type: 4,ENCRYPTED/.test(text)) throwUnsupported("an encrypted private key");
  throwError(DECODING_ERROR, `key has no PEM block with a ${requiresPrivateKey ? "private key" : "key or a certificate"}`);
}

function decodeDer(der: Bytes, type: string, requiresPrivateKey: boolean): AsymmetricKey {
  const format = (requiresPrivateKey ? undefined : PUBLIC_FORMATS[type]) ?? PRIVATE_FORMATS[type];
  if (!format) throwInvalidValue("options.type", type, `pkcs1, pkcs8${requiresPrivateKey ? "" : ", spki"} or sec1`);
  try {
    return addErrorCode(DECODING_ERROR, () => native.decodeKey(format, der));
  } catch (error) {
    // The type pkcs1 does not say whether the key is public or private.
    if (format === "pkcs1-public") return decodeDer(der, type, true);
    throw error;
  }
}

export function decodeKey(key: unknown, { format = "pem", type = "", encoding }: KeyEncoding, requiresPrivateKey: boolean): AsymmetricKey {
  if (format === "pem") return decodePem(toBytes(key, "key", encoding), requiresPrivateKey);
  if (format === "der") return decodeDer(toBytes(key, "key", encoding), type, requiresPrivateKey);
  if (format !== "jwk") throwInvalidValue("options.format", format, "pem, der or jwk");
  if (typeof key !== "object" || key === null) throwInvalidType("key.key", "an object");
  const data = addErrorCode("ERR_CRYPTO_INVALID_JWK", () => decodeJwk(requiresPrivateKey ? key : { ...key, d: undefined }));
  if (data instanceof Uint8Array) throwInvalidValue("key.kty", "oct", "RSA, EC or OKP");
  if (requiresPrivateKey && getKeyType(data) !== "private") throwError("ERR_CRYPTO_INVALID_JWK", 'the JWK has no member "d"', TypeError);
  return data;
}

export function encodeKey(key: AsymmetricKey, options: KeyEncoding | undefined) {
  if (typeof options !== "object" || options === null) throwInvalidType("options", "an object");
  const { format, type = "", cipher, passphrase } = options;
  const isPrivate = getKeyType(key) === "private";
  if (isPrivate && (cipher !== undefined || passphrase !== undefined)) throwUnsupported("an encrypted private key");
  if (format === "jwk") return encodeJwk(key);
  if (format !== "pem" && format !== "der") throwInvalidValue("options.format", format, "pem, der or jwk");
  const formats = isPrivate ? PRIVATE_FORMATS : PUBLIC_FORMATS;
  const keyFormat = formats[type] ?? throwInvalidValue("options.type", type, Object.keys(formats).join(" or "));
  const der = addErrorCode("ERR_CRYPTO_INCOMPATIBLE_KEY_OPTIONS", () => native.encodeKey(keyFormat, key));
  if (format === "der") return toBuffer(der);
  const label = PEM_LABELS[keyFormat];
  return `-----BEGIN ${label}-----\n${der.toBase64().replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`;
}
