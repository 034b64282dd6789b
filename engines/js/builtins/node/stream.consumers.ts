import { Buffer } from "node:buffer";

type Source = AsyncIterable<string | Uint8Array | ArrayBuffer>;

async function readBuffer(source: Source): Promise<Buffer<ArrayBuffer>> {
  return Buffer.concat(await Array.fromAsync(source, (chunk) => Buffer.from(chunk as Uint8Array)));
}

const readBytes = async (source: Source) => new Uint8Array(await readBuffer(source));
const readText = async (source: Source) => (await readBuffer(source)).toString().replace(/^\ufeff/, "");

export default {
  buffer: readBuffer,
  bytes: readBytes,
  text: readText,
  json: async (source: Source) => JSON.parse(await readText(source)),
  arrayBuffer: async (source: Source) => (await readBytes(source)).buffer,
  blob: async (source: Source) => new Blob([await readBuffer(source)]),
};
