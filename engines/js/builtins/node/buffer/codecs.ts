/** Converts between strings and bytes with native functions, and is as lenient about malformed input as Node.js. */

import { loadNative } from "../../../kernel/api.ts";
import { createError } from "../shared/errors.ts";

export interface Codec {
  encode(text: string): Uint8Array;
  decode(bytes: Uint8Array): string;
}

const MAX_ARGUMENT_COUNT = 8192;
const { encodeUtf8, decodeUtf8 } = loadNative<{ encodeUtf8: Codec["encode"]; decodeUtf8: Codec["decode"] }>("encoding");

function decodeCodeUnits(units: Uint8Array | Uint16Array): string {
  if (units.length <= MAX_ARGUMENT_COUNT) return Reflect.apply(String.fromCharCode, undefined, units);
  const parts = [];
  for (let index = 0; index < units.length; index += MAX_ARGUMENT_COUNT) {
    parts.push(decodeCodeUnits(units.subarray(index, index + MAX_ARGUMENT_COUNT)));
  }
  return parts.join("");
}

function fillCodeUnits<Units extends Uint8Array | Uint16Array>(units: Units, text: string): Units {
  for (let index = 0; index < text.length; index++) units[index] = text.charCodeAt(index);
  return units;
}

function encodeLatin1(text: string): Uint8Array {
  // Two native passes are faster than one interpreted loop, but `btoa` rejects a code unit above 0xFF.
  if (text.length > 32 && !/[\u0100-\uffff]/.test(text)) return Uint8Array.fromBase64(btoa(text));
  return fillCodeUnits(new Uint8Array(text.length), text);
}

function encodeBase64(text: string): Uint8Array {
  try {
    return Uint8Array.fromBase64(text, { alphabet: text.includes("-") || text.includes("_") ? "base64url" : "base64" });
  } catch {
    const digits = text
      .split("=", 1)[0]
      .replaceAll("-", "+")
      .replaceAll("_", "/")
      .replace(/[^A-Za-z\d+/]/g, "");
    return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
  }
}

function encodeHex(text: string): Uint8Array {
  try {
    return Uint8Array.fromHex(text);
  } catch {
    return Uint8Array.fromHex(text.slice(0, text.search(/[^\da-f]|$/i) & ~1));
  }
}

const utf8: Codec = { encode: encodeUtf8, decode: decodeUtf8 };
const latin1: Codec = { encode: encodeLatin1, decode: decodeCodeUnits };
const utf16le: Codec = {
  encode: (text) => new Uint8Array(fillCodeUnits(new Uint16Array(text.length), text).buffer),
  // The copy is aligned.
  decode: (bytes) => decodeCodeUnits(new Uint16Array(new Uint8Array(bytes).buffer, 0, bytes.length >>> 1)),
};

export const codecs = {
  utf8,
  latin1,
  ucs2: utf16le,
  ascii: { encode: encodeLatin1, decode: (bytes) => decodeCodeUnits(new Uint8Array(bytes).map((byte) => byte & 0x7f)) },
  base64: { encode: encodeBase64, decode: (bytes) => bytes.toBase64() },
  base64url: { encode: encodeBase64, decode: (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true }) },
  hex: { encode: encodeHex, decode: (bytes) => bytes.toHex() },
} satisfies Record<string, Codec>;

const codecsByName = new Map<unknown, Codec>(
  Object.entries({ ...codecs, "utf-8": utf8, binary: latin1, "ucs-2": utf16le, utf16le, "utf-16le": utf16le }),
);

export function findCodec(encoding: unknown): Codec | undefined {
  return codecsByName.get(encoding) ?? codecsByName.get(String(encoding).toLowerCase());
}

export function getCodec(encoding: unknown): Codec {
  const codec = encoding === undefined ? utf8 : findCodec(encoding);
  if (!codec) throw createError(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${encoding}`);
  return codec;
}
