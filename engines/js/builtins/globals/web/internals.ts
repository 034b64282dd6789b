/** What the web builtins share. Each has its own copy of this file, so the symbols are registered. */

import { loadNative, requireBuiltin } from "../../../kernel/api.ts";

/** A getter of `Blob`. The caller must not modify the bytes. */
export const BLOB_BYTES = Symbol.for("wasmill.blobBytes");
/** A static method of `FormData`, so that the parser loads with that class instead of with `fetch`. */
export const PARSE_MULTIPART = Symbol.for("wasmill.parseMultipart");

export const { encodeUtf8, decodeUtf8 } = loadNative<{
  encodeUtf8(text: string): Uint8Array<ArrayBuffer>;
  decodeUtf8(bytes: Uint8Array): string;
}>("encoding");

export function decodeUtf8WithoutBom(bytes: Uint8Array): string {
  return decodeUtf8(bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? bytes.subarray(3) : bytes);
}

export function loadStreams(): { ReadableStream: typeof ReadableStream } {
  return requireBuiltin("globals/streams");
}

export interface ChunkSource {
  /** Returns undefined at the end. The caller owns the chunk's buffer. */
  readChunk(): Promise<Uint8Array<ArrayBuffer> | undefined>;
  cancel?(reason: unknown): unknown;
}

export function createByteStream(source: ChunkSource): ReadableStream<Uint8Array<ArrayBuffer>> {
  let isCanceled = false;
  return new (loadStreams().ReadableStream)({
    type: "bytes",
    async pull(controller) {
      let chunk = await source.readChunk();
      // A byte stream rejects an empty chunk.
      while (chunk?.length === 0) chunk = await source.readChunk();
      if (isCanceled) return;
      if (chunk) return controller.enqueue(chunk);
      controller.close();
      controller.byobRequest?.respond(0);
    },
    async cancel(reason) {
      isCanceled = true;
      await source.cancel?.(reason);
    },
  });
}

/** The stream has one chunk, which is a copy of `bytes`. */
export function createStreamFromBytes(bytes: Uint8Array): ReadableStream<Uint8Array<ArrayBuffer>> {
  const chunks = [bytes];
  return createByteStream({ readChunk: async () => chunks.pop()?.slice() });
}

export function decodeStream(stream: ReadableStream<Uint8Array<ArrayBuffer>>): ReadableStream<string> {
  const builtin = requireBuiltin<{ TextDecoderStream: typeof TextDecoderStream }>("globals/encoding-streams");
  return stream.pipeThrough(new builtin.TextDecoderStream());
}
