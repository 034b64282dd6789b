/** Converts each type of `BodyInit` to a `Body`. */

import { getRandomBytes } from "../../../kernel/api.ts";
import type { Blob } from "../blob.ts";
import type { FormData } from "../form-data.ts";
import { URLSearchParams } from "../url.ts";
import { BLOB_BYTES, type ChunkSource, encodeUtf8, loadStreams } from "../web/internals.ts";
import { concatenateBytes, getByteView, isObject } from "../web/webidl.ts";
import { Body, isDisturbed } from "./body.ts";
import type { Headers } from "./headers.ts";

type TypedBody = [body: Body, contentType?: string];

function encodeMultipart(form: FormData): TypedBody {
  const boundary = `----formdata-${getRandomBytes(12).toHex()}`;
  const normalizeNewlines = (text: string) => text.replace(/\r\n?|\n/g, "\r\n");
  const escapeName = (name: string) => name.replace(/[\n\r"]/g, encodeURIComponent);
  const chunks = [...form].flatMap(([name, value]) => {
    const prefix = `--${boundary}\r\nContent-Disposition: form-data; name="${escapeName(normalizeNewlines(name))}"`;
    if (typeof value === "string") return [encodeUtf8(`${prefix}\r\n\r\n${normalizeNewlines(value)}\r\n`)];
    const head = `${prefix}; filename="${escapeName(value.name)}"\r\nContent-Type: ${value.type || "application/octet-stream"}\r\n\r\n`;
    return [encodeUtf8(head), value[BLOB_BYTES], encodeUtf8("\r\n")];
  });
  const bytes = concatenateBytes([...chunks, encodeUtf8(`--${boundary}--\r\n`)]);
  return [new Body({ bytes }), `multipart/form-data; boundary=${boundary}`];
}

/** Node.js accepts any async iterable, such as one of its own streams. */
function createIterableSource(iterable: AsyncIterable<unknown>): ChunkSource {
  const iterator = iterable[Symbol.asyncIterator]();
  return {
    async readChunk() {
      const { done, value } = await iterator.next();
      if (done) return undefined;
      const bytes = typeof value === "string" ? encodeUtf8(value) : getByteView(value)?.slice();
      if (!bytes) throw new TypeError(`a chunk of a body must be a string or a Uint8Array, not ${typeof value}`);
      return bytes;
    },
    cancel: () => iterator.return?.(),
  };
}

function convertObject(init: object): TypedBody | undefined {
  const view = getByteView(init);
  if (view) return [new Body({ bytes: view.slice() })];
  if (init instanceof URLSearchParams) return [new Body({ bytes: encodeUtf8(`${init}`) }), "application/x-www-form-urlencoded;charset=UTF-8"];
  if (BLOB_BYTES in init) return [new Body({ bytes: (init as Blob)[BLOB_BYTES] }), (init as Blob).type];
  // The tag is tested instead of the class, which would load its builtin.
  if (Reflect.get(init, Symbol.toStringTag) === "FormData") return encodeMultipart(init as FormData);
  if (!(Symbol.asyncIterator in init)) return undefined;
  if (!("getReader" in init && init instanceof loadStreams().ReadableStream)) {
    return [new Body({ source: createIterableSource(init as AsyncIterable<unknown>) })];
  }
  if (init.locked || isDisturbed(init)) throw new TypeError("the stream of a body must not be locked or already read");
  return [new Body({ stream: init })];
}

/** Also sets the body's default `content-type` in `headers`. */
export function createBody(init: unknown, headers: Headers, textType = "text/plain;charset=UTF-8"): Body {
  const [body, contentType] = (isObject(init) && convertObject(init)) || [new Body({ bytes: encodeUtf8(`${init}`) }), textType];
  if (contentType && !headers.has("content-type")) headers.set("content-type", contentType);
  return body;
}
