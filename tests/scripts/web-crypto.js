// These keys were generated for this test, and protect nothing.
const RSA_JWK = {
  kty: "RSA",
  n: "7hnrlLfuU8LwfL5Ekj03_gKrDtTV_YzbQQWQJLty8WPSo1Rp2vVAiuoMNIoVwid0XlTUZjOfaSuqlsP43v8F4bvNPM7FxMxRLR9gfZrfAE5YSvOiAShPx-1ccooEjTTrH0EahqgxH9k2Y-JP3j6imsHm3OoTbAYHfTMOuxQ6nTE",
  e: "AQAB",
  d: "LF0SAvS-aEbzLhr5hdH4Q9DVdH79nC-JjrTtpZpzkTyLO7l3u79klj2Dpqpv4Wweh5EAvkYyFpN3Rn4fOdWEj63AA2uRkeI0-CLgk4Y18f6DDTfBC73QlXP44ZDVoI6TSEvCDt4ZvyfP1sXd6Y6zKcl3EbXVNGqcUmbeY1cxPgE",
  p: "-Iv6YD0Cv6U2elMy6x9wEDKIW_ESg3cQ4Efo9kY_FDuNUUvROyhATAlbf-Km_Kn7X-heqmq8aS7A2QBNcc_lkQ",
  q: "9T3BPC1dBnghquLZy8oKoAfewJEY7sLimqXafGJ4uUUyprzwP-KAoe5bY9Ef7p8Sd0Fd7FN1kLaq99H2L7TtoQ",
  dp: "KeYvBxpB5FzNmkF8S_a4xYI_SoCRRmhECAsXUqz05UxEvnexhe97J1ZMfnqO-_kLz1c03jWwHWssR2itpYoOgQ",
  dq: "oPO60sfi-c_2KLVhw8ICXy1LII8aEfmNx3l6f5ARM2ca6xutggAh9CT_je8-SdnUwLgB8IyF6Eg6xRLjxEO2gQ",
  qi: "QFTZsFMMao7K7fBiDkXFmZpEN9qqXLkVittuV3xYT35Rzy7DLPnzoIhlMOzlMtt_pqIqxitwv3o23X0a4uWLVQ",
};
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
const HASHES = ["SHA-1", "SHA-256", "SHA-384", "SHA-512"];

const createBytes = (length) => Uint8Array.from({ length }, (_, index) => index * 7 + 1);
const toHex = (buffer) => new Uint8Array(buffer).toHex();
const mapAsync = (values, getResult) => Promise.all(values.map(getResult));
const toPublicJwk = ({ kty, crv, x, y, n, e }) => ({ kty, crv, x, y, n, e });
const importSecret = (algorithm, usages, length = 16) => crypto.subtle.importKey("raw", createBytes(length), algorithm, false, usages);
const MESSAGE = createBytes(70);

function describeKey({ type, extractable, algorithm, usages }) {
  return [type, extractable, { ...algorithm, publicExponent: algorithm.publicExponent?.join() ?? null }, usages.toSorted()];
}

async function importPair(jwk, algorithm, privateUsages, publicUsages) {
  return {
    privateKey: await crypto.subtle.importKey("jwk", jwk, algorithm, true, privateUsages),
    publicKey: await crypto.subtle.importKey("jwk", toPublicJwk(jwk), algorithm, true, publicUsages),
  };
}

function testExports({ privateKey, publicKey }) {
  const exports = [["pkcs8", privateKey], ["spki", publicKey], ...(publicKey.algorithm.hash ? [] : [["raw", publicKey]])];
  return mapAsync(exports, async ([format, key]) => {
    const bytes = await crypto.subtle.exportKey(format, key);
    const copy = await crypto.subtle.importKey(format, bytes, key.algorithm, true, key.usages);
    return [toHex(bytes), describeKey(copy), await crypto.subtle.exportKey("jwk", copy)];
  });
}

async function testSignature([jwk, algorithm, isDeterministic]) {
  const pair = await importPair(jwk, algorithm, ["sign"], ["verify"]);
  const signature = await crypto.subtle.sign(algorithm, pair.privateKey, MESSAGE);
  const validity = await mapAsync([MESSAGE, createBytes(1)], (data) => crypto.subtle.verify(algorithm, pair.publicKey, signature, data));
  return [isDeterministic ? toHex(signature) : signature.byteLength, validity, await testExports(pair)];
}

async function testCipher(algorithm) {
  const key = await importSecret(algorithm.name, ["encrypt", "decrypt"], 24);
  const ciphertext = await crypto.subtle.encrypt(algorithm, key, MESSAGE);
  return [toHex(ciphertext), toHex(await crypto.subtle.decrypt(algorithm, key, ciphertext))];
}

async function testKeyAgreement(curve) {
  const algorithm = curve === "X25519" ? { name: curve } : { name: "ECDH", namedCurve: curve };
  const pair = await importPair(CURVE_JWKS[curve], algorithm, ["deriveBits"], []);
  const deriveBits = async (length) => toHex(await crypto.subtle.deriveBits({ ...algorithm, public: pair.publicKey }, pair.privateKey, length));
  return [await mapAsync([undefined, 0, 13, 128], deriveBits), await testExports(pair)];
}

async function testDerivation(algorithm) {
  const baseKey = await importSecret(algorithm.name, ["deriveKey"]);
  return mapAsync([{ name: "HMAC", hash: "SHA-384" }, { name: "AES-KW", length: 192 }], async (keyAlgorithm) => {
    const key = await crypto.subtle.deriveKey(algorithm, baseKey, keyAlgorithm, true, [keyAlgorithm.hash ? "sign" : "wrapKey"]);
    return [describeKey(key), await crypto.subtle.exportKey("jwk", key)];
  });
}

async function testKeyWrap(format, algorithm, wrappingKey, unwrappingKey = wrappingKey) {
  const key = await crypto.subtle.importKey("raw", createBytes(16), "AES-CTR", true, ["encrypt"]);
  const wrappedKey = await crypto.subtle.wrapKey(format, key, wrappingKey, algorithm);
  const copy = await crypto.subtle.unwrapKey(format, wrappedKey, unwrappingKey, algorithm, "AES-CTR", true, ["encrypt"]);
  return [format === "raw" && wrappingKey.type === "secret" && toHex(wrappedKey), await crypto.subtle.exportKey("jwk", copy)];
}

export default async () => {
  const { subtle } = crypto;
  const gcm = { name: "AES-GCM", iv: createBytes(12) };
  const ecdsa = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const oaep = { name: "RSA-OAEP", hash: "SHA-1", label: createBytes(2) };
  const gcmKey = await importSecret("aes-gcm", ["decrypt", "wrapKey", "unwrapKey"]);
  const wrappingKey = await importSecret("AES-KW", ["wrapKey", "unwrapKey"]);
  const oaepPair = await importPair(RSA_JWK, oaep, ["unwrapKey"], ["wrapKey"]);
  const x25519Pair = await importPair(CURVE_JWKS.X25519, "X25519", ["deriveBits"], []);
  const importEcdsaJwk = (members) => subtle.importKey("jwk", { ...CURVE_JWKS["P-256"], ...members }, ecdsa, true, ["sign"]);
  const generationCases = [
    [{ name: "HMAC", hash: "SHA-512" }, ["verify", "sign"]],
    [{ name: "AES-CBC", length: 256 }, ["encrypt"]],
    [{ name: "RSA-PSS", hash: "SHA-256", modulusLength: 1024, publicExponent: new Uint8Array([1, 0, 1]) }, ["sign", "verify"]],
    [{ name: "ECDH", namedCurve: "P-384" }, ["deriveKey"]],
    ["Ed25519", ["sign"]],
  ];
  const failingOperations = {
    "random floats": () => crypto.getRandomValues(new Float32Array(1)),
    "too many random bytes": () => crypto.getRandomValues(new Uint8Array(65537)),
    constructor: () => new CryptoKey({}),
    "unknown hash": () => subtle.digest("MD5", MESSAGE),
    "string data": () => subtle.digest("SHA-1", "text"),
    "missing usage": () => subtle.encrypt(gcm, gcmKey, MESSAGE),
    "key of another algorithm": () => subtle.decrypt({ name: "AES-CBC", iv: createBytes(16) }, gcmKey, MESSAGE),
    "missing IV": () => subtle.decrypt("AES-GCM", gcmKey, MESSAGE),
    "invalid tag": () => subtle.decrypt(gcm, gcmKey, MESSAGE),
    "truncated tag": () => subtle.decrypt(gcm, gcmKey, createBytes(0)),
    "invalid wrapped key": () => subtle.unwrapKey("raw", createBytes(24), wrappingKey, "AES-KW", "AES-CBC", true, ["encrypt"]),
    "not extractable": () => subtle.exportKey("raw", gcmKey),
    "private key as spki": () => subtle.exportKey("spki", oaepPair.privateKey),
    "invalid usage": () => importSecret("AES-GCM", ["sign"]),
    "unknown usage": () => importSecret("AES-GCM", ["unknown"]),
    "no usages": () => importSecret("AES-GCM", []),
    "invalid key length": () => importSecret("AES-GCM", ["encrypt"], 17),
    "empty HMAC key": () => importSecret({ name: "HMAC", hash: "SHA-1" }, ["sign"], 0),
    "extractable KDF key": () => subtle.importKey("raw", MESSAGE, "HKDF", true, ["deriveBits"]),
    "invalid DER": () => subtle.importKey("spki", MESSAGE, ecdsa, true, []),
    "point outside the curve": () => subtle.importKey("raw", new Uint8Array(65).fill(4), ecdsa, true, []),
    "JWK curve": () => importEcdsaJwk(CURVE_JWKS["P-384"]),
    "JWK alg": () => importEcdsaJwk({ alg: "ES384" }),
    "JWK use": () => importEcdsaJwk({ use: "enc" }),
    "JWK ext": () => importEcdsaJwk({ ext: false }),
    "JWK key_ops": () => importEcdsaJwk({ key_ops: ["verify"] }),
    "oversized salt length": async () => {
      const algorithm = { name: "RSA-PSS", hash: "SHA-256", saltLength: 0 };
      const { privateKey, publicKey } = await importPair(RSA_JWK, algorithm, ["sign"], ["verify"]);
      const signature = await subtle.sign(algorithm, privateKey, MESSAGE);
      return subtle.verify({ ...algorithm, saltLength: 2 ** 32 - 1 }, publicKey, signature, MESSAGE);
    },
    "JWK with another private key": () => importEcdsaJwk({ d: CURVE_JWKS.X25519.d }),
    "point of small order": async () => {
      const publicKey = await subtle.importKey("raw", new Uint8Array(32), "X25519", true, []);
      return subtle.deriveBits({ name: "X25519", public: publicKey }, x25519Pair.privateKey, 256);
    },
  };

  return {
    "random values": [
      crypto.getRandomValues(new BigInt64Array(2)).every(Boolean),
      /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(crypto.randomUUID()),
    ],
    classes: [crypto instanceof Crypto, subtle instanceof SubtleCrypto, gcmKey instanceof CryptoKey, `${crypto}${subtle}${gcmKey}`],
    digests: await mapAsync(HASHES, async (hash) => toHex(await subtle.digest(hash, new DataView(MESSAGE.buffer, 3, 9)))),
    HMAC: await mapAsync(HASHES, async (hash) => {
      const key = await importSecret({ name: "HMAC", hash }, ["sign", "verify"]);
      const signature = await subtle.sign("HMAC", key, MESSAGE);
      return [toHex(signature), await mapAsync([signature, signature.slice(0, 8)], (each) => subtle.verify("HMAC", key, each, MESSAGE))];
    }),
    ciphers: await mapAsync(
      [
        gcm,
        { name: "AES-GCM", iv: createBytes(16), additionalData: createBytes(5), tagLength: 96 },
        { name: "AES-CBC", iv: createBytes(16) },
        ...[3, 64, 128].map((length) => ({ name: "AES-CTR", counter: new Uint8Array(16).fill(255), length })),
      ],
      testCipher,
    ),
    signatures: await mapAsync(
      [
        [RSA_JWK, { name: "RSASSA-PKCS1-v1_5", hash: "SHA-384" }, true],
        [RSA_JWK, { name: "RSA-PSS", hash: "SHA-256", saltLength: 0 }, true],
        [CURVE_JWKS.Ed25519, { name: "Ed25519" }, true],
        ...["P-256", "P-521"].map((namedCurve) => [CURVE_JWKS[namedCurve], { ...ecdsa, namedCurve }]),
      ],
      testSignature,
    ),
    "key agreement": await mapAsync(["P-256", "P-384", "X25519"], testKeyAgreement),
    PBKDF2: await testDerivation({ name: "PBKDF2", hash: "SHA-256", salt: MESSAGE, iterations: 10 }),
    HKDF: await testDerivation({ name: "HKDF", hash: "SHA-512", salt: createBytes(0), info: MESSAGE }),
    "key wrap": [
      await testKeyWrap("raw", "AES-KW", wrappingKey),
      await testKeyWrap("jwk", gcm, gcmKey),
      await testKeyWrap("raw", oaep, oaepPair.publicKey, oaepPair.privateKey),
    ],
    "generated keys": await mapAsync(generationCases, async ([algorithm, usages]) => {
      const result = await subtle.generateKey(algorithm, false, usages);
      return (result.privateKey ? [result.privateKey, result.publicKey] : [result]).map(describeKey);
    }),
    errors: await mapAsync(Object.entries(failingOperations), ([name, operation]) =>
      Promise.try(operation).then(() => [name, "no error"], (error) => [name, error.name]),
    ),
  };
};
