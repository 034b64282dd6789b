/** Converts the key material of a JSON Web Key. The callers handle its metadata. */

import { concatBytes } from "./bytes.ts";
import { type Bytes, type KeyData, native, NIST_CURVES } from "./native.ts";

const RSA_PUBLIC_MEMBERS = ["n", "e"] as const;
const RSA_PRIVATE_MEMBERS = ["d", "p", "q", "dp", "dq", "qi"] as const;
const UNCOMPRESSED_POINT_TAG = 4;

function encodeMember(bytes: Bytes): string {
  return bytes.toBase64({ alphabet: "base64url", omitPadding: true });
}

export function decodeJwk(jwk: JsonWebKey): KeyData {
  const decodeMember = (name: keyof JsonWebKey) => {
    const text = jwk[name];
    if (typeof text !== "string") throw new TypeError(`the JWK member "${name}" must be a string`);
    // Node.js accepts both alphabets, and some identity providers publish the standard one.
    return Uint8Array.fromBase64(text.replaceAll("-", "+").replaceAll("_", "/").replaceAll("=", ""));
  };
  const { kty, crv = "" } = jwk;
  if (kty === "oct") return decodeMember("k");
  const isPrivate = jwk.d !== undefined;
  if (kty === "RSA") {
    const privateParts = isPrivate ? RSA_PRIVATE_MEMBERS.map(decodeMember) : [];
    return native.normalizeKey({ type: kty, publicParts: RSA_PUBLIC_MEMBERS.map(decodeMember), privateParts });
  }
  const isSupported = kty === "EC" ? NIST_CURVES.includes(crv) : kty === "OKP" && (crv === "Ed25519" || crv === "X25519");
  if (!isSupported) throw new TypeError(`a JWK with kty "${kty}" and crv "${crv}" is not supported`);
  const point = kty === "EC" ? concatBytes([UNCOMPRESSED_POINT_TAG], decodeMember("x"), decodeMember("y")) : decodeMember("x");
  return native.normalizeKey({ type: crv, publicParts: [point], privateParts: isPrivate ? [decodeMember("d")] : [] });
}

export function encodeJwk(key: KeyData): JsonWebKey {
  if (key instanceof Uint8Array) return { kty: "oct", k: encodeMember(key) };
  const { type, publicParts, privateParts } = key;
  if (type === "RSA") {
    const names = [...RSA_PUBLIC_MEMBERS, ...RSA_PRIVATE_MEMBERS];
    return { kty: type, ...Object.fromEntries([...publicParts, ...privateParts].map((part, index) => [names[index], encodeMember(part)])) };
  }
  const [point] = publicParts;
  const privateMembers = privateParts.length > 0 ? { d: encodeMember(privateParts[0]) } : {};
  if (!NIST_CURVES.includes(type)) return { crv: type, ...privateMembers, x: encodeMember(point), kty: "OKP" };
  const yOffset = (point.length + 1) / 2;
  return { kty: "EC", x: encodeMember(point.subarray(1, yOffset)), y: encodeMember(point.subarray(yOffset)), crv: type, ...privateMembers };
}
