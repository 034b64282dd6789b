import { createLocalJWKSet, EncryptJWT, exportJWK, exportPKCS8, generateKeyPair, importPKCS8, jwtDecrypt, jwtVerify, SignJWT } from "jose";
import { captureError } from "../helpers.js";

const secret = new TextEncoder().encode("0123456789abcdef0123456789abcdef");
const claims = { sub: "Zoë", iss: "shop", iat: 1700000000 };

async function signAndVerify(alg) {
  const { privateKey, publicKey } = await generateKeyPair(alg, { extractable: true });
  const token = await new SignJWT(claims).setProtectedHeader({ alg }).sign(await importPKCS8(await exportPKCS8(privateKey), alg));
  return (await jwtVerify(token, createLocalJWKSet({ keys: [await exportJWK(publicKey)] }), { issuer: "shop" })).payload;
}

export default async () => {
  const expiredToken = await new SignJWT(claims).setProtectedHeader({ alg: "HS256" }).setExpirationTime(1700000060).sign(secret);
  const { privateKey, publicKey } = await generateKeyPair("ECDH-ES+A256KW");
  const encryptedToken = await new EncryptJWT(claims).setProtectedHeader({ alg: "ECDH-ES+A256KW", enc: "A256GCM" }).encrypt(publicKey);
  return {
    expiredToken,
    error: await captureError(() => jwtVerify(expiredToken, secret), "code"),
    signatures: await Promise.all(["ES256", "EdDSA", "RS256"].map(signAndVerify)),
    decryption: (await jwtDecrypt(encryptedToken, privateKey)).payload,
  };
};
