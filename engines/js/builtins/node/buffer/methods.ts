/** Replaces the `buffer` package's methods that loop over bytes in JavaScript, or that differ from current Node.js. */

import { Buffer } from "buffer/index.js";
import { createArgumentTypeError, createError, validateInteger } from "../shared/errors.ts";
import { type Codec, codecs, findCodec, getCodec } from "./codecs.ts";

const { from: fromValue } = Buffer;
const { copy, fill, indexOf, lastIndexOf } = Buffer.prototype as Buffer;
const bytePrototype = Uint8Array.prototype;

function createView(buffer: ArrayBufferLike, offset: number, length: number): Buffer {
  return Reflect.construct(Uint8Array, [buffer, offset, length], Buffer);
}

function toBuffer<Value>(value: Value): Value | Buffer {
  return value instanceof Uint8Array && !(value instanceof Buffer) ? createView(value.buffer, value.byteOffset, value.length) : value;
}

function resolveIndex(index: number, length: number): number {
  const integer = Math.trunc(index) || 0;
  return integer < 0 ? Math.max(length + integer, 0) : Math.min(integer, length);
}

function subarray(this: Buffer, start = 0, end = this.length): Buffer {
  const offset = resolveIndex(start, this.length);
  return createView(this.buffer, this.byteOffset + offset, Math.max(resolveIndex(end, this.length) - offset, 0));
}

function decodeRange(buffer: Buffer, codec: Codec, start = 0, end = buffer.length): string {
  return codec.decode(start === 0 && end === buffer.length ? buffer : subarray.call(buffer, Math.max(start, 0), Math.max(end, 0)));
}

function writeText(buffer: Buffer, codec: Codec, text: string, offset = 0, maxLength = buffer.length): number {
  if (typeof text !== "string") throw createArgumentTypeError("string", "of type string", text);
  validateInteger("offset", offset, 0, buffer.length);
  validateInteger("length", maxLength, 0, buffer.length);
  const bytes = codec.encode(text);
  let length = Math.min(bytes.length, maxLength, buffer.length - offset);
  // A character that does not fit is left out entirely.
  if (codec === codecs.ucs2) length &= ~1;
  while (codec === codecs.utf8 && (bytes[length] & 0xc0) === 0x80) length--;
  bytePrototype.set.call(buffer, bytes.subarray(0, length), offset);
  return length;
}

/** Finds candidates with the native search for one byte. */
function findBytes(buffer: Buffer, pattern: Uint8Array, start: number): number {
  const lastStart = buffer.length - pattern.length;
  for (let index = start; (index = bytePrototype.indexOf.call(buffer, pattern[0], index)) >= 0 && index <= lastStart; index++) {
    let matchLength = 1;
    while (matchLength < pattern.length && buffer[index + matchLength] === pattern[matchLength]) matchLength++;
    if (matchLength === pattern.length) return index;
  }
  return -1;
}

function createSearch(isForward: boolean) {
  return function (this: Buffer, value: string | number | Uint8Array, offset?: number | string, encoding?: string): number {
    if (typeof offset === "string") [offset, encoding] = [undefined, offset];
    const pattern = typeof value === "string" ? getCodec(encoding).encode(value) : value;
    if (pattern instanceof Uint8Array) {
      const start = resolveIndex(offset ?? (isForward ? 0 : this.length), this.length);
      if (!pattern.length) return start;
      if (isForward && (!encoding || findCodec(encoding) !== codecs.ucs2)) return findBytes(this, pattern, start);
    }
    return Reflect.apply(isForward ? indexOf : lastIndexOf, this, [toBuffer(pattern), offset, encoding]);
  };
}

Object.assign(Buffer, {
  from(value: unknown, encodingOrOffset?: unknown, length?: number): Buffer {
    if (typeof value === "string") {
      const codec = encodingOrOffset && typeof encodingOrOffset === "string" ? getCodec(encodingOrOffset) : codecs.utf8;
      return Object.setPrototypeOf(codec.encode(value), Buffer.prototype);
    }
    const isList = Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value);
    if (isList) return Reflect.construct(Uint8Array, [value], Buffer);
    if (typeof value !== "object" || value === null) {
      throw createArgumentTypeError("value", "of type string or an instance of Buffer, ArrayBuffer or Array", value);
    }
    return Reflect.apply(fromValue, Buffer, [value, encodingOrOffset, length]);
  },
  copyBytesFrom(view: Uint8Array, offset = 0, length = view.length): Buffer {
    const elements = bytePrototype.subarray.call(view, offset, offset + length);
    return Buffer.from(new Uint8Array(elements.buffer, elements.byteOffset, elements.byteLength));
  },
  byteLength(value: string | ArrayBufferView, encoding?: string): number {
    if (typeof value !== "string") {
      if (typeof value?.byteLength === "number") return value.byteLength;
      throw createArgumentTypeError("string", "of type string or an instance of Buffer or ArrayBuffer", value);
    }
    return ((encoding && findCodec(encoding)) || codecs.utf8).encode(value).length;
  },
  isEncoding: (encoding: unknown) => typeof encoding === "string" && findCodec(encoding) !== undefined,
});

function toString(this: Buffer, encoding?: string, start?: number, end?: number): string {
  return decodeRange(this, getCodec(encoding), start, end);
}

Object.assign(Buffer.prototype, {
  subarray,
  slice: subarray,
  toString,
  toLocaleString: toString,
  indexOf: createSearch(true),
  lastIndexOf: createSearch(false),
  write(this: Buffer, text: string, offset?: number | string, length?: number | string, encoding?: string): number {
    if (typeof offset === "string") return writeText(this, getCodec(offset), text);
    if (typeof length === "string") return writeText(this, getCodec(length), text, offset);
    return writeText(this, getCodec(encoding || undefined), text, offset, length);
  },
  copy(this: Buffer, target: Uint8Array, targetStart?: number, start?: number, end?: number): number {
    return copy.call(this, toBuffer(target), targetStart, start, end);
  },
  equals(this: Buffer, other: Uint8Array): boolean {
    if (!(other instanceof Uint8Array)) throw createArgumentTypeError("otherBuffer", "an instance of Buffer or Uint8Array", other);
    return this.length === other.length && this.toBase64() === other.toBase64();
  },
  fill(this: Buffer, value: unknown, start?: number | string, end?: number | string, encoding?: string): Buffer {
    if (typeof value === "number" && typeof start !== "string" && typeof end !== "string") {
      if (start !== undefined) validateInteger("offset", start, 0);
      if (end !== undefined) validateInteger("end", end, 0, this.length);
      return bytePrototype.fill.call(this, value, start, end) as Buffer;
    }
    if (value instanceof Uint8Array && !value.length)
      throw createError(TypeError, "ERR_INVALID_ARG_VALUE", "The argument 'value' is empty");
    return Reflect.apply(fill, this, [
      value === "" ? 0 : toBuffer(value),
      ...(value === "" && typeof start === "string" ? [] : [start, end, encoding]),
    ]);
  },
});

// Node.js does not document methods such as `utf8Slice` and `latin1Write`, but packages call them.
for (const [name, codec] of Object.entries(codecs)) {
  Object.assign(Buffer.prototype, {
    [`${name}Slice`](this: Buffer, start?: number, end?: number) {
      return decodeRange(this, codec, start, end);
    },
    [`${name}Write`](this: Buffer, text: string, offset?: number, length?: number) {
      return writeText(this, codec, text, offset, length);
    },
  });
}
