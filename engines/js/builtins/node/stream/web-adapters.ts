/** `fromWeb` and `toWeb`, which the `readable-stream` package declares but does not implement. */

import { Buffer } from "node:buffer";
import type { Duplex, DuplexOptions, Readable, Writable } from "node:stream";
import Stream from "readable-stream/lib/stream.js";

type Callback = (error?: Error | null) => void;

function createSourceOptions(stream: ReadableStream) {
  const reader = stream.getReader();
  return {
    read(this: Readable) {
      reader
        .read()
        .then(({ done, value }) => this.push(done ? null : value))
        .catch((error) => this.destroy(error));
    },
    release: (error: Error | null) => reader.cancel(error ?? undefined),
  };
}

function createSinkOptions(stream: WritableStream) {
  const writer = stream.getWriter();
  return {
    write: (chunk: unknown, _: unknown, callback: Callback) => void writer.write(chunk).then(() => callback(), callback),
    final: (callback: Callback) => void writer.close().then(() => callback(), callback),
    release: (error: Error | null) => writer.abort(error ?? undefined),
  };
}

function createDestroy(...ends: { release(error: Error | null): Promise<void> }[]) {
  return (error: Error | null, callback: Callback) =>
    void Promise.allSettled(ends.map((end) => end.release(error))).then(() => callback(error));
}

function createWebReadable(readable: Readable, options?: { strategy?: QueuingStrategy }): ReadableStream {
  const { readableObjectMode: isObjectMode, readableHighWaterMark: highWaterMark } = readable;
  let isCancelled = false;
  const source: UnderlyingDefaultSource = {
    start(controller) {
      readable.pause();
      Stream.finished(readable, { writable: false }, (error) => {
        if (error) controller.error(error);
        else if (!isCancelled) controller.close();
      });
      readable.on("data", (chunk) => {
        if (isCancelled) return;
        controller.enqueue(Buffer.isBuffer(chunk) && !isObjectMode ? new Uint8Array(chunk) : chunk);
        if ((controller.desiredSize ?? 0) <= 0) readable.pause();
      });
    },
    pull: () => void readable.resume(),
    cancel(reason) {
      isCancelled = true;
      readable.destroy(reason);
    },
  };
  return new ReadableStream(source, options?.strategy ?? { highWaterMark, size: (chunk) => (isObjectMode ? 1 : chunk.length) });
}

function createWebWritable(writable: Writable): WritableStream {
  const finished = Stream.promises.finished(writable, { readable: false });
  return new WritableStream({
    start: (controller) => void finished.catch((error) => controller.error(error)),
    write: (chunk) =>
      new Promise<void>((resolve, reject) => {
        if (writable.write(chunk, (error) => (error ? reject(error) : resolve()))) resolve();
      }),
    close: () => (writable.end(), finished),
    abort: (reason) => void writable.destroy(reason),
  });
}

Object.assign(Stream.Readable, {
  toWeb: createWebReadable,
  fromWeb(stream: ReadableStream, options?: DuplexOptions) {
    const source = createSourceOptions(stream);
    return new Stream.Readable({ ...(options as object), read: source.read, destroy: createDestroy(source) });
  },
});

Object.assign(Stream.Writable, {
  toWeb: createWebWritable,
  fromWeb(stream: WritableStream, options?: DuplexOptions) {
    const sink = createSinkOptions(stream);
    return new Stream.Writable({ ...(options as object), ...sink, destroy: createDestroy(sink) });
  },
});

Object.assign(Stream.Duplex, {
  toWeb: (duplex: Duplex) => ({ readable: createWebReadable(duplex), writable: createWebWritable(duplex) }),
  fromWeb(pair: ReadableWritablePair, options?: DuplexOptions) {
    const [source, sink] = [createSourceOptions(pair.readable), createSinkOptions(pair.writable)];
    return new Stream.Duplex({ allowHalfOpen: false, ...options, ...source, ...sink, destroy: createDestroy(source, sink) });
  },
});
