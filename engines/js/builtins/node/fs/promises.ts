import { Buffer } from "node:buffer";
import * as allConstants from "unenv/node/internal/fs/constants";
import { closeFile, openFile, readBytes, statFile, syncFile, truncateFile, writeBytes } from "./descriptors.ts";
import { type FileOptions, parseFileOptions, readFile, writeFile } from "./files.ts";
import { createSystemError, type Path } from "./host.ts";
import { pathOperations } from "./operations.ts";
import type { StatOptions } from "./stats.ts";
import { createReadStream, createWriteStream } from "./streams.ts";

export const constants = { ...allConstants };

/** Returns the buffer of a `read`, which may be missing or in an options object, and the parameters after it. */
export function parseReadParameters([first, ...rest]: unknown[]): [ArrayBufferView, ...unknown[]] {
  if (ArrayBuffer.isView(first)) return [first, ...rest];
  return [(first as { buffer?: ArrayBufferView } | undefined)?.buffer ?? Buffer.alloc(16 * 1024), first];
}

/** Unlike the synchronous form, it accepts an iterable or a stream as `data`. */
async function writeData(file: Path | FileHandle, data: unknown, options: FileOptions | undefined, defaultFlag: string): Promise<void> {
  const settings = parseFileOptions(options);
  const flag = settings.flag ?? defaultFlag;
  const target = file instanceof FileHandle ? file.getDescriptor("write") : file;
  const isIterable =
    typeof data === "object" && data && !ArrayBuffer.isView(data) && (Symbol.iterator in data || Symbol.asyncIterator in data);
  if (!isIterable) return writeFile(target, data, { ...settings, flag });
  const fd = typeof target === "number" ? target : openFile(["open", target], target, flag);
  try {
    for await (const chunk of data as AsyncIterable<unknown>) writeFile(fd, chunk, settings);
  } finally {
    if (fd !== target) closeFile(fd);
  }
}

class FileHandle {
  fd: number;

  constructor(fd: number) {
    this.fd = fd;
  }

  getDescriptor(syscall: string): number {
    if (this.fd < 0) throw createSystemError("EBADF", [syscall]);
    return this.fd;
  }

  async read(...parameters: unknown[]) {
    const [buffer, ...range] = parseReadParameters(parameters);
    return { bytesRead: readBytes(this.getDescriptor("read"), buffer, ...range), buffer };
  }

  async write(buffer: ArrayBufferView | string, ...range: unknown[]) {
    return { bytesWritten: writeBytes(this.getDescriptor("write"), buffer, ...range), buffer };
  }

  async readFile(options?: FileOptions) {
    return readFile(this.getDescriptor("read"), options);
  }

  writeFile(data: unknown, options?: FileOptions) {
    return writeData(this, data, options, "w");
  }

  appendFile(data: unknown, options?: FileOptions) {
    return writeData(this, data, options, "a");
  }

  async stat(options?: StatOptions) {
    return statFile(this.getDescriptor("fstat"), options);
  }

  async truncate(size?: number) {
    truncateFile(this.getDescriptor("ftruncate"), size);
  }

  async sync() {
    syncFile(this.getDescriptor("fsync"));
  }

  datasync() {
    return this.sync();
  }

  createReadStream(options?: object) {
    return createReadStream(undefined, { ...options, fd: this });
  }

  createWriteStream(options?: object) {
    return createWriteStream(undefined, { ...options, fd: this });
  }

  async close() {
    const { fd } = this;
    this.fd = -1;
    if (fd >= 0) closeFile(fd);
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }
}

export const promises = {
  ...Object.fromEntries(
    Object.entries(pathOperations).map(([name, operation]) => [
      name,
      async (...parameters: unknown[]) => Reflect.apply(operation, undefined, parameters),
    ]),
  ),
  open: async (path: Path, flags?: string | number) => new FileHandle(pathOperations.open(path, flags)),
  readFile: async (file: Path | FileHandle, options?: FileOptions) =>
    file instanceof FileHandle ? file.readFile(options) : readFile(file, options),
  writeFile: (file: Path | FileHandle, data: unknown, options?: FileOptions) => writeData(file, data, options, "w"),
  appendFile: (file: Path | FileHandle, data: unknown, options?: FileOptions) => writeData(file, data, options, "a"),
  constants,
};
