// `node:zlib` and the compression streams. Compressed bytes depend on the library, so only decompressed ones are compared.

import { once } from "node:events";
import { Readable } from "node:stream";
import consumers from "node:stream/consumers";
import { promisify } from "node:util";
import zlib from "node:zlib";

const TEXT = "wasmill ".repeat(8);
const GZIP = Buffer.from("H4sIAAAAAAAAAytPLM7NzMlRKCeTBgC68gYGQAAAAA==", "base64");
const BROTLI = Buffer.from("Gz8A+I1Utb8OY5u70yBpbG3in3CATGsA", "base64");
const LARGE = Buffer.from(Array.from({ length: 20_000 }, (_, index) => (index * 2654435761) % 2 ** 32).join());
const PAIRS = [
  ["gzip", "gunzip"],
  ["deflate", "inflate"],
  ["deflateRaw", "inflateRaw"],
  ["gzip", "unzip"],
  ["deflate", "unzip"],
];

async function getOutcome(action) {
  try {
    return String(await action());
  } catch (error) {
    return [error.name, error.code];
  }
}

const getOutcomes = (...actions) => Promise.all(actions.map(getOutcome));
const splitBytes = (bytes) => Readable.from([...bytes].map((byte) => Buffer.from([byte])));
const decompressWeb = (bytes, format) => consumers.text(ReadableStream.from([bytes]).pipeThrough(new DecompressionStream(format)));

const cases = {
  "known input": () => [zlib.gunzipSync(GZIP), zlib.brotliDecompressSync(BROTLI)].map((output) => String(output) === TEXT),
  "round trips": () =>
    PAIRS.map(([compress, decompress]) =>
      [Buffer.alloc(0), Buffer.alloc(32_768), LARGE].map((input) =>
        zlib[`${decompress}Sync`](zlib[`${compress}Sync`](input)).equals(input),
      ),
    ),
  callbacks: async () => String(await promisify(zlib.inflate)(await promisify(zlib.deflate)(TEXT, { level: 9 }))),
  "level 0": () => zlib.deflateSync("abc", { level: 0 }).toHex(),
  "several members and padding": () => String(zlib.gunzipSync(Buffer.concat([GZIP, GZIP, Buffer.alloc(3)]))),
  crc32: () => [zlib.crc32("hello"), zlib.crc32(Buffer.from("lo"), zlib.crc32("hel"))],
  dictionary() {
    const options = { dictionary: Buffer.from("wasmill") };
    const compressed = zlib.deflateSync(TEXT, options);
    return getOutcomes(
      () => zlib.inflateSync(compressed, options),
      () => zlib.inflateSync(compressed),
      () => zlib.inflateRawSync(zlib.deflateRawSync(TEXT, options), options),
    );
  },
  errors: () =>
    getOutcomes(
      () => zlib.gunzipSync(GZIP.subarray(0, -1)),
      () => zlib.gunzipSync(GZIP.with(-5, 0)),
      () => zlib.gunzipSync(Buffer.concat([GZIP, Buffer.from("trailing")])),
      () => zlib.gunzipSync(GZIP.subarray(0, -8), { finishFlush: zlib.constants.Z_SYNC_FLUSH }),
      () => zlib.gunzipSync(GZIP, { maxOutputLength: 10 }),
      () => zlib.inflateSync(GZIP),
      () => zlib.unzipSync(""),
      () => zlib.brotliDecompressSync(BROTLI.subarray(0, -1)),
      () => zlib.gzipSync(1),
      () => zlib.gzipSync("", { level: 10 }),
      () => promisify(zlib.gunzip)("not gzip"),
    ),
  streams: () =>
    getOutcomes(
      () => consumers.text(splitBytes(Buffer.concat([GZIP, GZIP])).pipe(zlib.createUnzip())),
      () => consumers.text(splitBytes(BROTLI).pipe(zlib.createBrotliDecompress())),
      () => consumers.text(splitBytes(GZIP.subarray(0, -1)).pipe(zlib.createGunzip())),
      async () => LARGE.equals(await consumers.buffer(Readable.from([LARGE]).pipe(zlib.createGzip()).pipe(zlib.createGunzip()))),
    ),
  async "stream flush"() {
    const stream = zlib.createDeflate();
    const chunks = [];
    stream.on("data", (chunk) => chunks.push(chunk)).write(TEXT);
    await new Promise((resolve) => stream.flush(resolve));
    return String(zlib.inflateSync(Buffer.concat(chunks), { finishFlush: zlib.constants.Z_SYNC_FLUSH }));
  },
  async "stream backpressure"() {
    const stream = zlib.createGunzip().end(zlib.gzipSync(Buffer.alloc(2 ** 21)));
    await once(stream, "readable");
    return [stream.readableLength < 2 ** 18, (await consumers.buffer(stream)).length];
  },
  "web streams": () =>
    getOutcomes(
      ...["gzip", "deflate", "deflate-raw"].map((format) => async () => {
        const compressed = await consumers.buffer(ReadableStream.from([LARGE]).pipeThrough(new CompressionStream(format)));
        return (await decompressWeb(compressed, format)) === String(LARGE);
      }),
      () => decompressWeb(BROTLI, "brotli"),
      () => decompressWeb(GZIP.subarray(0, -1), "gzip"),
      () => decompressWeb(GZIP, "deflate"),
      () => decompressWeb(Buffer.concat([zlib.deflateSync(TEXT), GZIP]), "deflate"),
      () => new CompressionStream("zip"),
    ),
};

export default async function runCases() {
  const results = {};
  for (const [name, runCase] of Object.entries(cases)) results[name] = await runCase();
  return results;
}
