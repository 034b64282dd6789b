/** The synchronous operations on whole files. */

import { Buffer } from "node:buffer";
import { COPYFILE_EXCL, W_OK } from "unenv/node/internal/fs/constants";
import { createAbortError, createArgumentTypeError } from "../shared/errors.ts";
import { closeFile, MAX_TRANSFER_LENGTH, openFile, readBytes, syncFile, truncateFile, writeBytes } from "./descriptors.ts";
import { createSystemError, type Operation, type Path, resolvePath } from "./host.ts";
import { getStats } from "./stats.ts";

type FileSettings = { encoding?: BufferEncoding; flag?: string | number; flush?: boolean; signal?: AbortSignal };
export type FileOptions = FileSettings | BufferEncoding | null;

export function parseFileOptions(options?: FileOptions): FileSettings {
  const settings = typeof options === "string" ? { encoding: options } : (options ?? {});
  if (settings.signal?.aborted) throw createAbortError(settings.signal);
  return settings;
}

/** If `file` is a descriptor, it stays open. */
export function useFile<Value>(file: Path | number, flags: string | number, action: (fd: number) => Value, operation?: Operation): Value {
  if (typeof file === "number") return action(file);
  const fd = openFile(operation ?? ["open", file], file, flags);
  try {
    return action(fd);
  } finally {
    closeFile(fd);
  }
}

function* readChunks(fd: number): Generator<Uint8Array> {
  const chunk = new Uint8Array(MAX_TRANSFER_LENGTH);
  for (let length; (length = readBytes(fd, chunk));) yield chunk.slice(0, length);
}

export function readFile(file: Path | number, options?: FileOptions): Buffer | string {
  const { encoding, flag = "r" } = parseFileOptions(options);
  const content = useFile(file, flag, (fd) => Buffer.concat([...readChunks(fd)]));
  return encoding ? content.toString(encoding) : content;
}

export function writeFile(file: Path | number, data: unknown, options?: FileOptions): void {
  const { encoding, flag = "w", flush } = parseFileOptions(options);
  const bytes = typeof data === "string" ? Buffer.from(data, encoding) : data;
  if (!ArrayBuffer.isView(bytes))
    throw createArgumentTypeError("data", "of type string or an instance of Buffer, TypedArray, or DataView", data);
  useFile(file, flag, (fd) => {
    writeBytes(fd, bytes);
    if (flush) syncFile(fd);
  });
}

export function appendFile(file: Path | number, data: unknown, options?: FileOptions): void {
  const settings = parseFileOptions(options);
  writeFile(file, data, { ...settings, flag: settings.flag ?? "a" });
}

export function truncatePath(path: Path, size?: number): void {
  useFile(path, "r+", (fd) => truncateFile(fd, size));
}

export function copyFile(source: Path, destination: Path, mode = 0): void {
  const operation: Operation = ["copyfile", source, destination];
  const isExclusive = (mode & COPYFILE_EXCL) !== 0;
  const copyFrom = (input: number) => {
    if (getStats("copyfile", source).isDirectory()) throw createSystemError("EISDIR", operation);
    // Opening the destination would truncate the source.
    if (!isExclusive && resolvePath(source) === resolvePath(destination)) return;
    useFile(destination, isExclusive ? "wx" : "w", (output) => readChunks(input).forEach((chunk) => writeBytes(output, chunk)), operation);
  };
  useFile(source, "r", copyFrom, operation);
}

export function checkAccess(path: Path, mode = 0): void {
  if (getStats("access", path).isFile() && mode & W_OK) useFile(path, "r+", () => {}, ["access", path]);
}
