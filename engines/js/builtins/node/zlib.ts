import { Buffer } from "node:buffer";
import type { ZlibOptions } from "node:zlib";
import * as allConstants from "unenv/node/internal/zlib/constants";
import { createError, validateFunction, validateInteger } from "./shared/errors.ts";
import { Codec, type Format, native, Z_FINISH } from "./zlib/codec.ts";
import { parseOptions, toBytes } from "./zlib/options.ts";
import { createStream } from "./zlib/stream.ts";

type Callback = (error: unknown, result?: unknown) => void;

const FORMATS: Format[] = ["gzip", "gunzip", "deflate", "inflate", "deflateRaw", "inflateRaw", "unzip", "brotliDecompress"];

function processBytes(format: Format, input: Uint8Array, options: ZlibOptions) {
  const { maxOutputLength = Infinity, finishFlush = Z_FINISH } = options;
  const codec = new Codec(format, parseOptions(options));
  const chunks = [];
  let outputLength = 0;
  for (const chunk of codec.process(input, finishFlush)) {
    outputLength += chunk.length;
    if (outputLength > maxOutputLength) {
      throw createError(RangeError, "ERR_BUFFER_TOO_LARGE", `Cannot create a Buffer larger than ${maxOutputLength} bytes`);
    }
    chunks.push(chunk);
  }
  const buffer = Buffer.concat(chunks, outputLength);
  return options.info ? { buffer, engine: { bytesWritten: codec.inputLength } } : buffer;
}

function createFunctions(format: Format) {
  const className = format[0].toUpperCase() + format.slice(1);
  return {
    [`${format}Sync`]: (data: unknown, options?: ZlibOptions) => processBytes(format, toBytes("buffer", data), options ?? {}),
    [format](data: unknown, ...parameters: unknown[]) {
      const [options, callback] = (typeof parameters[0] === "function" ? [{}, parameters[0]] : parameters) as [ZlibOptions?, Callback?];
      validateFunction("callback", callback);
      const input = toBytes("buffer", data);
      setImmediate(() => {
        let result;
        try {
          result = processBytes(format, input, options ?? {});
        } catch (error) {
          return callback?.(error);
        }
        callback?.(null, result);
      });
    },
    [`create${className}`]: (options?: ZlibOptions) => createStream(format, options),
    [className]: function (options?: ZlibOptions) {
      return createStream(format, options);
    },
  };
}

function computeCrc32(data: unknown, checksum = 0): number {
  validateInteger("value", checksum, 0, 2 ** 32 - 1);
  return native.updateCrc32(toBytes("data", data), checksum);
}

const constants = { ...allConstants };
const zlib = Object.assign({ constants, crc32: computeCrc32 }, ...FORMATS.map(createFunctions));
// Older packages read these constants from the module itself.
for (const [name, value] of Object.entries(constants)) if (name.startsWith("Z_")) Object.defineProperty(zlib, name, { value });

export default zlib;
