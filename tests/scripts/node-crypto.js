import crypto from "node:crypto";
import { Buffer } from "node:buffer";
import { Readable } from "node:stream";
import { buffer as readStream } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";

// These keys were generated for this test, and protect nothing.
const RSA_PEM = `-----BEGIN PRIVATE KEY-----
MIIEvgIBADANBgkqhkiG9w0BAQEFAASCBKgwggSkAgEAAoIBAQC5aqbWMzcFXp67
aJhZEbJSaUbaN6AHj3Typa82WdzdBR7gXbgyhOqSBhkJEQzip+ZBxPHrH8tsBN8o
8phZs1kLLtQHSq+WObRlRc2emTYkErj+s+0CRQYtE2RXKWsqrrRgcWP4rY/ZqEbT
zZf9+6TFwr/GqIkWjHJwZfdgy/5Zw/gk4CwFQzJ774oNoycPnnMoEabL2fUAHXGN
W5uhDCr9yOUURPIBs+nq/SuCc7dIwNCnlm8F2e63Pcz4rlc3+xRpaca4QmYZaoaV
nmvbDiE3y/M4MQ4TMP9fWNdo5L+axt6k98IiyKDSXDJhA2iNQBU4JR+SB0mgqbIs
eNarIThnAgMBAAECggEAHgHBcVia1sQgNTKGtqIeCqdIqlJ76W1RNF8VqC/1MKcT
qaTmhUqBzyhXJI1SrrBpxmAR9LF8ZtqyUOVTPEUXAS/OwZqtKEc7ch5Qr2eaiE5S
tmm2Ts/j4Xyfba8MIxK1/1uqcwQyYRESMVSMUglyekzRDjHtSa2+FtbxqNkqrH+7
jg/njdpmaiLpYGCUGuivIERMlkXC+S5RkXfwGXSZTm0iOF8bj0EKPBZbe1DYWKn4
3/I/YT0KpB7BrDXtPoH7EZME6CfGebWZZa/504kb2lAxCADvAlTJeoA+7YrSRLm7
Zz535kWam5annaH3TQ6f1GiLBbDF83cBTj5u7TrJRQKBgQDbwYG5sPy2bvL/E4qC
uPIcz0nEZzZWG6ER0fdUOv0hYZZVorYOzOVo7WBCmGjUddKxdY5lrzL/gyoV8RIZ
znjZm4IisBAl3UqPAL5tQh1himqf/N6NK9qMLD7Jo8paMdYlLpTFS1NJh+zf2q8s
r5W+q7lvKs9cenAsFdWrSlDH/QKBgQDX/0c4Vo2oZ8opKtBLyNue4iZU4HHqt0lV
oLddUUrNXzNzKb4ykE6nrdaXYS6zhwgzaoRPPDpkxj6YW0ZC5ZZKJmiiARuTPfYk
sc1WHAiVJVoA2g84u2GbGFED5icPfU3G85eGtbgKzOBbzGWAWpFOi91TyMXOxXPv
xRXIjso1MwKBgQCaQVvBL9ZEbN8PY/UfS5lP1cWvItAGY4CNlLgrHPkgXHL9i6iF
/RevrqiaNoenU0lhHealw/RlXPnGyyBskv1LqpgPp0y+d3ZlqR0Cbp1XIaU0xnil
2bmgGVK9kcZxx3fNQ8RUNUqyW8JPZB8AnAPeAoa43PEPtjZVC8KfaRwJNQKBgQDA
U6Mj7BXYtQoSW/f68w9zSuVcwDlPCQL4htGe+wqDEdjrG2kq9snCjoy8YCFIY90O
gzLqprNMFiWYXfWTDYEj501Vq2zVT9/DTrqKiQ2vWAHrLj9NgbPoeN9yfFWdejJu
C2qJ3XbRzxmbQ8XBY2NtMCbUOrq/YZvZDIFYAqTUdwKBgGMJZ20BGmILzidy0tlN
AtTYmPc/MNubg/qAkHvdLUSEwFiK9D76+DoqnbDCO6ROO5mB4aDncdw77HOnCo9E
YcUaIKI7BPYO4d6fGs3aTPlYoLg0pPyoRPApLSAd353phxp00iCfuMc5T/S0Gc2B
zVpEhEDbjwIZ1dJ2vkuH3Mk4
-----END PRIVATE KEY-----`;
const OAEP_CIPHERTEXT = `e8ftcuBOKuGw0+mUlRNUpN4faddARumeA6yNdKr7sDpJzEEMoyNr++mdf5yCMYXYv5K8B4mltt0idKOHaI6qS/yLtT04lvaqH1oJI0i8pQotGeG5tQIOhPrC
d0bTbKob89S5NXTTuMZtyZ5JtlMl1COx+41uTA93dn6WJNdxcOh9IT1vQLQ8eM3dHrdowAJzU/V/7q7HHXYfFCDPDmUlYq75HLHh/mQYW5qlOc4TlzFAzZqA
iBuNpJj3muDHGPbcXXG2HWDIgrKrXjEK5bOxVOQeZOVZIYoy3f5Ya2eoRlwEs7lczZQW9NS2x/wtK0004sxizypXiinmOvnIUXM2/w==`;
const CERTIFICATE_PEM = `-----BEGIN CERTIFICATE-----
MIIBHTCB0KADAgECAhRKYqjdPNbjr0VvVE0rhFBbExYwRDAFBgMrZXAwFzEVMBMG
A1UEAwwMZXhhbXBsZS50ZXN0MCAXDTI3MDEwNzAzNDAxMFoYDzIxMjYxMjE0MDM0
MDEwWjAXMRUwEwYDVQQDDAxleGFtcGxlLnRlc3QwKjAFBgMrZXADIQCNtZfn7y0J
3Ohm25JLid3ivHujQriQBkysZlDNgNnKx6MsMCowCQYDVR0TBAIwADAdBgNVHQ4E
FgQUQ8xvzW6r3Wm0d6BW+4EY3PF90A0wBQYDK2VwA0EAR2CLwHv1D/4CVCh5HqmI
1Er4FBjOpPdOKWZ1wXxeoQzG7Nako3/3FQAMQ9+bup2LTyd+7NRQ9VtRJp357z6d
DQ==
-----END CERTIFICATE-----`;
const CURVE_JWKS = {
  "P-256": {
    kty: "EC",
    x: "cx3qxg9G1YbL2eb96o3AXLLIMAGbRSNHD5-IFYi3hHU",
    y: "j-NVJ0OG1n_fzPrd1URylY-SEjaMfRJATtBWjNmeuog",
    crv: "P-256",
    d: "ASXZC-DpRlCCEMwUoaEzX0X74QUcZiZ6s4U36y_xSwE",
  },
  "P-384": {
    kty: "EC",
    x: "Couz5OYIEoV7I8uCUn05UYtkMqnsd8tNdh2gSQF34mUep4xVSGBUHeTyHhjCqImm",
    y: "3X-mMFeWyRb0G7n5CbeRoh89o4Pim8XmuT7HN0As7qiIQV3dy9NpRrk5ftROA3IP",
    crv: "P-384",
    d: "uAccjOIgh_MyiYPoGvwXSJy90hFlGdygMk2FkvuX2lhQGrZd4sZClgWUV4Kz-jaU",
  },
  "P-521": {
    kty: "EC",
    x: "AFR6rr38BOiW0RvnZSDlXgBX8ouZOagOcPpY2tQGwjecqZkxbXB2ZVyMpwV4Cb9rOWxxyKurJFZESyxPCEkMCAuD",
    y: "AUI7KmzYZGN76WX6hBTSwz2diZNyvMElUyNcekOMxtRTI_ykRZDRCRjsyOZQE1LIdXvtdqlinv1PWrlQCBT1XUJn",
    crv: "P-521",
    d: "Adjymgb63adbTqDhOm0kJfmZAq1JeCdAHVrJWXzSWG-O6Rhgr2O2BFgZWHbkupK3QYdFxPwnE3hhnzkGhIIoh44V",
  },
  Ed25519: {
    kty: "OKP",
    crv: "Ed25519",
    x: "a1CQXl4WuOD87IybfAhLIJ1n0cUF8f_L2FzA4TSlTiQ",
    d: "u9b-VlgwPe9BtAzkgkZC0zDZjcS3wOop2Xq7WcMK7dw",
  },
  X25519: {
    kty: "OKP",
    crv: "X25519",
    x: "MkTgIqikW75JjGHuxbfocU_PR3mCuHw4YLWUrZVkvUk",
    d: "iOHAvQTSa0VbWiti9qt3hFo_A_MW0bGc64KK0CUhsUM",
  },
};
const MESSAGE = Buffer.from("Größe ✓ ".repeat(9));
const { RSA_PKCS1_PSS_PADDING } = crypto.constants;

const createBytes = (length) => Buffer.from(Array.from({ length }, (_, index) => index * 7 + 1));
const mapToObject = (keys, getValue) => Object.fromEntries(keys.map((key) => [key, getValue(key)]));

function captureError(operation) {
  try {
    return { value: operation() };
  } catch (error) {
    return [error.name, error.code ?? error.message];
  }
}

function testHash(name) {
  const hash = crypto.createHash(name).update("é").update("ff00", "hex");
  return [
    hash.copy().update(new Uint16Array([1, 2])).digest("base64url"),
    hash.digest().toString("hex"),
    crypto.hash(name, "\ud800"),
    [0, 5, 200].map((length) => crypto.createHmac(name, createBytes(length)).update(MESSAGE).digest("base64")),
  ];
}

function testCipher(name, ivLength) {
  const parameters = [name, createBytes(name.split("-")[1] / 8), ivLength ? createBytes(ivLength) : null];
  const isGcm = name.endsWith("gcm");
  const cipher = crypto.createCipheriv(...parameters);
  const decipher = crypto.createDecipheriv(...parameters);
  if (isGcm) for (const each of [cipher, decipher]) each.setAAD(createBytes(21));
  const parts = [MESSAGE.subarray(0, 5), MESSAGE.subarray(5, 32), MESSAGE.subarray(32)].map((part) => cipher.update(part, undefined, "base64"));
  parts.push(cipher.final("base64"));
  if (isGcm) decipher.setAuthTag(cipher.getAuthTag());
  const plaintext = [...parts.map((part) => decipher.update(part, "base64", "utf8")), decipher.final("utf8")];
  return [parts, plaintext, isGcm && cipher.getAuthTag().toString("hex")];
}

function testKeyEncodings(privateKey) {
  const publicKey = crypto.createPublicKey(privateKey);
  const types = { rsa: ["pkcs1"], ec: ["sec1"] }[privateKey.asymmetricKeyType] ?? [];
  const encodings = [...["pkcs8", ...types].map((type) => [privateKey, type]), [publicKey, "spki"]];
  if (types.includes("pkcs1")) encodings.push([publicKey, "pkcs1"]);
  const results = encodings.map(([key, type]) => {
    const createKey = key === publicKey ? crypto.createPublicKey : crypto.createPrivateKey;
    const [pem, der] = ["pem", "der"].map((format) => key.export({ type, format }));
    return [pem, createKey(pem).equals(key), createKey({ key: der, format: "der", type }).equals(key)];
  });
  const details = Object.entries(publicKey.asymmetricKeyDetails).map(String);
  return [results, details, publicKey.asymmetricKeyType, privateKey.export({ format: "jwk" }), publicKey.export({ format: "jwk" })];
}

/** The server runs on Node.js. It verifies a signature from here, and returns one of its own. */
async function exchangeSignatures(origin, privateKey, hash, options = {}) {
  const key = privateKey.export({ type: "pkcs8", format: "pem" });
  const signature = crypto.sign(hash, MESSAGE, { key: privateKey, ...options }).toString("hex");
  const body = JSON.stringify({ hash, options: { key, ...options }, message: MESSAGE.toString(), signature });
  const reply = await (await fetch(origin, { method: "POST", body })).json();
  const verifyMessage = (message) => crypto.verify(hash, message, { key, ...options }, Buffer.from(reply.signature, "hex"));
  return [reply.isValid, verifyMessage(MESSAGE), verifyMessage(MESSAGE.subarray(1))];
}

function decryptData(name, data, tag) {
  const decipher = crypto.createDecipheriv(name, createBytes(16), createBytes(16));
  if (tag) decipher.setAuthTag(tag);
  return decipher.update(data, undefined, "hex") + decipher.final("hex");
}

export default async ({ args: { origin } }) => {
  const rsaKey = crypto.createPrivateKey(RSA_PEM);
  const keys = mapToObject(Object.keys(CURVE_JWKS), (curve) => crypto.createPrivateKey({ key: CURVE_JWKS[curve], format: "jwk" }));
  const signatures = { Ed25519: await exchangeSignatures(origin, keys.Ed25519, null) };
  for (const hash of ["sha1", "sha256", "sha512"]) {
    for (const curve of ["P-256", "P-384", "P-521"]) {
      const dsaEncoding = hash === "sha256" ? "ieee-p1363" : "der";
      signatures[`${curve} ${hash}`] = await exchangeSignatures(origin, keys[curve], hash, { dsaEncoding });
    }
  }
  for (const saltLength of [undefined, -1, 0]) {
    signatures[`PSS ${saltLength}`] = await exchangeSignatures(origin, rsaKey, "sha256", { padding: RSA_PKCS1_PSS_PADDING, saltLength });
  }
  for (const [type, options] of [["rsa", { modulusLength: 1024 }], ["ec", { namedCurve: "prime256v1" }], ["ed25519"]]) {
    const { privateKey } = await promisify(crypto.generateKeyPair)(type, options);
    signatures[`generated ${type}`] = await exchangeSignatures(origin, privateKey, null);
  }
  const oaepOptions = { key: rsaKey, oaepHash: "sha256", oaepLabel: createBytes(3) };
  const finalizedHash = crypto.createHash("md5");
  finalizedHash.digest();
  const pipedHash = crypto.createHmac("sha1", "key");
  await pipeline(Readable.from([MESSAGE]), pipedHash.resume());
  const writtenHash = crypto.createHash("md5").setEncoding("hex");
  await promisify(writtenHash.end).call(writtenHash, "text");

  return {
    hashes: mapToObject(["md5", "SHA1", "sha224", "SHA-256", "RSA-SHA384", "sha512", "sha512-256", "sha3-256", "sha3-512"], testHash),
    "hash as a stream": (await readStream(Readable.from([MESSAGE, MESSAGE]).pipe(crypto.createHash("sha256")))).toString("hex"),
    "hash after the end of its stream": [pipedHash.writableFinished, writtenHash.read(), writtenHash.digest("hex")],
    "cipher as a stream": (
      await readStream(Readable.from([MESSAGE, MESSAGE]).pipe(crypto.createCipheriv("aes128", createBytes(16), createBytes(16))))
    ).toString("hex"),
    ciphers: mapToObject(["aes-128-cbc", "aes-192-ctr", "aes-256-cbc", "aes-256-gcm"], (name) => testCipher(name, 16)),
    "GCM IV lengths": [1, 12, 60].map((length) => testCipher("aes-128-gcm", length)),
    "no padding": crypto.createCipheriv("aes128", createBytes(16), createBytes(16)).setAutoPadding().final("hex"),
    ECB: testCipher("aes-192-ecb"),
    pbkdf2: ["sha1", "sha256", "sha512"].map((hash) => crypto.pbkdf2Sync("pä", "salt", 50, 70, hash).toString("hex")),
    scrypt: (await promisify(crypto.scrypt)("pä", "salt", 70, { N: 64, r: 2, p: 3 })).toString("hex"),
    hkdf: Buffer.from(await promisify(crypto.hkdf)("sha384", crypto.createSecretKey("key"), "", "info", 70)).toString("hex"),
    "key encodings": [rsaKey, ...Object.values(keys)].map(testKeyEncodings),
    certificate: crypto.createPublicKey(CERTIFICATE_PEM).export({ format: "jwk" }),
    signatures,
    "RSA PKCS #1 signatures": ["RSA-SHA1", "sha256"].map((hash) => crypto.createSign(hash).update(MESSAGE).sign(RSA_PEM, "base64")),
    "Ed25519 signature": crypto.sign(null, MESSAGE, keys.Ed25519).toString("hex"),
    "malformed signatures": [rsaKey, keys["P-256"]].map((key) => crypto.createVerify("sha256").update("a").verify(key, "00", "hex")),
    "OAEP round trip": crypto.privateDecrypt(oaepOptions, crypto.publicEncrypt(oaepOptions, MESSAGE)).toString(),
    "OAEP ciphertext from Node.js": crypto.privateDecrypt(oaepOptions, Buffer.from(OAEP_CIPHERTEXT, "base64")).toString(),
    "shared secrets": ["P-521", "X25519"].map((curve) =>
      crypto.diffieHellman({ privateKey: keys[curve], publicKey: crypto.createPublicKey(keys[curve]) }).toString("hex"),
    ),
    "CryptoKey conversion": crypto.KeyObject.from(keys.Ed25519.toCryptoKey("Ed25519", true, ["sign"])).equals(keys.Ed25519),
    "random values": [
      crypto.randomBytes(70000).subarray(-16).some(Boolean),
      (await promisify(crypto.randomBytes)(3)).length,
      [...crypto.randomFillSync(new BigUint64Array(4), 1, 2)].map(Boolean),
      [crypto.randomInt(1), crypto.randomInt(-5, -4), await promisify(crypto.randomInt)(7, 8)],
      crypto.randomUUID().length,
    ],
    timingSafeEqual: ["ab", "ac"].map((text) => crypto.timingSafeEqual(Buffer.from("ab"), Buffer.from(text))),
    errors: [
      () => finalizedHash.update("a"),
      () => crypto.createHash("md5").update(1),
      () => crypto.createHmac("unknown", "key"),
      () => crypto.createHmac("sha1", rsaKey),
      () => crypto.timingSafeEqual(createBytes(1), createBytes(2)),
      () => crypto.randomBytes(-1),
      () => crypto.randomInt(2, 2),
      () => crypto.pbkdf2Sync("a", "b", 0, 1, "sha1"),
      () => crypto.scryptSync("a", "b", 1, { N: 3 }),
      () => crypto.scryptSync("a", "b", 1, { N: 32768 }),
      () => crypto.hkdfSync("sha1", "a", "", "", 5101),
      () => crypto.createCipheriv("aes-128-cbc", createBytes(15), createBytes(16)),
      () => crypto.createCipheriv("aes-128-cbc", createBytes(16), createBytes(15)),
      () => crypto.createCipheriv("aes-128-gcm", createBytes(16), createBytes(12)).getAuthTag(),
      () => decryptData("aes-128-cbc", createBytes(16)),
      () => decryptData("aes-128-cbc", createBytes(17)),
      () => decryptData("aes-128-gcm", MESSAGE),
      () => decryptData("aes-128-gcm", MESSAGE, createBytes(16)),
      () => decryptData("aes-128-gcm", MESSAGE, createBytes(4)),
      () => crypto.createPrivateKey("secret"),
      () => crypto.createPrivateKey(CERTIFICATE_PEM),
      () => crypto.sign("sha256", MESSAGE, crypto.createPublicKey(rsaKey)),
      () => crypto.createSign("sha256").sign(keys.Ed25519),
      () => keys.Ed25519.export({ type: "pkcs1", format: "pem" }),
      () => crypto.privateDecrypt(rsaKey, createBytes(256)),
    ].map(captureError),
  };
};
