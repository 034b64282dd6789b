import assert from "node:assert";
import crypto from "node:crypto";

const SECP256K1_PEM = `-----BEGIN PUBLIC KEY-----
MFYwEAYHKoZIzj0CAQYFK4EEAAoDQgAED4NSbqJ542dChbd3cz/1DzE/QDO/LNy7
VbJ5CQ8FptmHfSqs/y1/bU47N8IanYC44R0oeYmAYdOBd/1FVKvjpw==
-----END PUBLIC KEY-----`;

export default async () => {
  const { privateKey } = crypto.generateKeyPairSync("ed25519");
  const cases = [
    [() => crypto.createHash("ripemd160"), /ripemd160 is not supported/],
    [() => crypto.pbkdf2Sync("password", "salt", 1, 16, "md5"), /not md5/],
    [() => crypto.createCipheriv("chacha20-poly1305", new Uint8Array(32), new Uint8Array(12)), /chacha20-poly1305 is not supported/],
    [() => crypto.generateKeyPairSync("ed448"), /ed448/],
    [() => crypto.generateKeyPairSync("rsa", { modulusLength: 512 }), /512 bits is not supported/],
    [() => privateKey.export({ type: "pkcs8", format: "pem", cipher: "aes-256-cbc", passphrase: "a" }), /encrypted private key/],
    [() => crypto.createPrivateKey({ key: "-----BEGIN ENCRYPTED PRIVATE KEY-----", passphrase: "a" }), /encrypted private key/],
    [() => crypto.createPublicKey(SECP256K1_PEM), /1\.3\.132\.0\.10 is not supported/],
    // A library that falls back to an HMAC secret must not get one that is public.
    [() => crypto.createSecretKey(SECP256K1_PEM), /1\.3\.132\.0\.10 is not supported/],
  ];
  for (const [operation, expectedMessage] of cases) assert.throws(operation, expectedMessage);
  await assert.rejects(crypto.subtle.generateKey("Ed448", true, ["sign"]), { name: "NotSupportedError" });
  return cases.length + 1;
};
