import { generateKeyPairSync } from "node:crypto";
import jwt from "jsonwebtoken";
import { captureError } from "../helpers.js";

const claims = { sub: "Zoë", iat: 1700000000 };
const encodings = { publicKeyEncoding: { type: "spki", format: "pem" }, privateKeyEncoding: { type: "pkcs8", format: "pem" } };

export default async () => {
  const token = jwt.sign(claims, "test-secret", { expiresIn: "1h", audience: "shop" });
  const rsaKeys = generateKeyPairSync("rsa", { modulusLength: 2048, ...encodings });
  const ecKeys = generateKeyPairSync("ec", { namedCurve: "P-256", ...encodings });
  const signAndVerify = ([algorithm, { privateKey, publicKey }]) => jwt.verify(jwt.sign(claims, privateKey, { algorithm }), publicKey);
  return {
    token,
    payload: jwt.verify(token, "test-secret", { audience: "shop", clockTimestamp: 1700000001 }),
    signatures: Object.entries({ RS256: rsaKeys, PS256: rsaKeys, ES256: ecKeys }).map(signAndVerify),
    expiryError: await captureError(() => jwt.verify(token, "test-secret"), "expiredAt"),
    signatureError: await captureError(() => jwt.verify(token, "other-secret")),
  };
};
