import { Buffer } from "node:buffer";
import type Stream from "node:stream";
import { requireBuiltin } from "../../../kernel/api.ts";
import { validateInteger } from "../shared/errors.ts";
import { closeFile, openFile, readBytes, syncFile, writeBytes } from "./descriptors.ts";
import type { Path } from "./host.ts";

type Callback = (error?: Error | null) => void;
type Handle = { fd: number; close(): Promise<void> };

interface StreamSettings {
  flags?: string;
  encoding?: BufferEncoding;
  fd?: number | Handle;
  autoClose?: boolean;
  flush?: boolean;
  start?: number;
  end?: number;
}
export type StreamOptions = StreamSettings | BufferEncoding;

const loadStream = () => requireBuiltin<typeof Stream>("node:stream");

function reportOutcome(callback: Callback, action: () => void): void {
  try {
    action();
  } catch (error) {
    return callback(error as Error);
  }
  callback();
}

/** Returns the stream options that open and close the file, and the properties that both kinds of stream have. */
function createLifecycle(path: Path | undefined, options: StreamOptions | undefined, defaultFlags: string) {
  const settings = typeof options === "string" ? { encoding: options } : (options ?? {});
  if (settings.start !== undefined) validateInteger("start", settings.start, 0);
  const handle = typeof settings.fd === "object" ? settings.fd : undefined;
  const fd = handle?.fd ?? (settings.fd as number | undefined) ?? null;
  const properties = {
    path,
    fd,
    pending: fd === null,
    close(this: Stream.Duplex, callback?: Callback) {
      if (callback) loadStream().finished(this, callback);
      if (this.writable) this.once("finish", () => this.destroy()).end();
      else if (!this.writableEnded || this.writableFinished) this.destroy();
    },
  };
  type FileStream = Stream & typeof properties;
  const streamOptions = {
    ...settings,
    autoDestroy: settings.autoClose ?? true,
    construct(this: unknown, callback: Callback) {
      const stream = this as FileStream;
      if (!stream.pending) return callback();
      // A later task, so that listeners can be added after an `await`.
      setImmediate(() => {
        reportOutcome(callback, () =>
          Object.assign(stream, { fd: openFile(["open", path], path as Path, settings.flags ?? defaultFlags), pending: false }),
        );
        if (stream.pending) return;
        stream.emit("open", stream.fd);
        stream.emit("ready");
      });
    },
    destroy(this: unknown, error: Error | null, callback: Callback) {
      const stream = this as FileStream;
      const { fd } = stream;
      const onClosed: Callback = (closeError) => callback(error ?? closeError);
      stream.fd = null;
      if (handle) handle.close().then(() => onClosed(), onClosed);
      else reportOutcome(onClosed, () => fd !== null && closeFile(fd));
    },
  };
  return { streamOptions, properties };
}

export function createReadStream(path: Path | undefined, options?: StreamOptions): Stream.Readable {
  const { streamOptions, properties } = createLifecycle(path, options, "r");
  const { start, end = Infinity } = streamOptions;
  if (end !== Infinity) validateInteger("end", end, start ?? 0);
  const readChunk = (size: number) => {
    if (stream.destroyed) return;
    const chunk = Buffer.alloc(Math.min(size, end + 1 - (start ?? 0) - stream.bytesRead));
    let length;
    try {
      length = readBytes(stream.fd ?? -1, chunk, { position: start === undefined ? null : start + stream.bytesRead });
    } catch (error) {
      return void stream.destroy(error as Error);
    }
    stream.bytesRead += length;
    stream.push(length ? chunk.subarray(0, length) : null);
  };
  // A synchronous `push` would make `read()` join chunks, and would starve the timers.
  const readable = new (loadStream().Readable)({ ...streamOptions, read: (size) => void setImmediate(readChunk, size) });
  const stream = Object.assign(readable, properties, { bytesRead: 0 });
  return stream;
}

export function createWriteStream(path: Path | undefined, options?: StreamOptions): Stream.Writable {
  const { streamOptions, properties } = createLifecycle(path, options, "w");
  const { start, flush, encoding } = streamOptions;
  const writeChunk = (chunk: Buffer) => {
    stream.bytesWritten += writeBytes(stream.fd ?? -1, chunk, { position: start === undefined ? null : start + stream.bytesWritten });
  };
  const writable = new (loadStream().Writable)({
    ...streamOptions,
    defaultEncoding: encoding,
    write: (chunk, _, callback) => reportOutcome(callback, () => writeChunk(chunk)),
    final: (callback) => reportOutcome(callback, () => flush && syncFile(stream.fd ?? -1)),
  });
  const stream = Object.assign(writable, properties, { bytesWritten: 0 });
  return stream;
}
