/** The synchronous operations on file descriptors. The host's reads and writes are positional, so the positions are kept here. */

import { Buffer } from "node:buffer";
import { O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY } from "unenv/node/internal/fs/constants";
import { createArgumentTypeError, createError, validateInteger } from "../shared/errors.ts";
import { callFileHost, createSystemError, exchangeFileMessages, type Operation, type Path, resolvePath } from "./host.ts";
import { requestStats, type StatOptions } from "./stats.ts";

type Position = number | bigint | null | undefined;
type Range = { offset?: number; length?: number; position?: Position };

export const MAX_TRANSFER_LENGTH = 64 * 1024;
const FIRST_DESCRIPTOR = 3;
const openFiles = new Map<number, { file: number; position: number; isAppending: boolean }>();
let nextDescriptor = FIRST_DESCRIPTOR;

function parseFlags(flags: string | number): number {
  if (typeof flags === "number") return flags;
  if (!/^(rs?|sr|wx?|xw|a[xs]?|[xs]a)\+?$/.test(flags)) {
    throw createError(TypeError, "ERR_INVALID_ARG_VALUE", `The argument 'flags' is invalid. Received '${flags}'`);
  }
  const access = flags.includes("+") ? O_RDWR : flags.includes("r") ? O_RDONLY : O_WRONLY;
  const creation = flags.includes("w") ? O_CREAT | O_TRUNC : flags.includes("a") ? O_CREAT | O_APPEND : 0;
  return access | creation | (flags.includes("x") ? O_EXCL : 0);
}

function getOpenFile(fd: number, syscall: string) {
  validateInteger("fd", fd, 0);
  const openFile = openFiles.get(fd);
  if (!openFile) throw createSystemError("EBADF", [syscall]);
  return openFile;
}

/** Returns the bytes that the parameters of `read` or `write` select, and the position unless it is the current one. */
function parseRange(view: ArrayBufferView, parameters: unknown[]): [Uint8Array, number | undefined] {
  if (!ArrayBuffer.isView(view)) throw createArgumentTypeError("buffer", "an instance of Buffer, TypedArray, or DataView", view);
  const [first, second, third] = parameters;
  const range = (typeof first === "object" && first ? first : { offset: first, length: second, position: third }) as Range;
  const offset = range.offset ?? 0;
  const length = range.length ?? view.byteLength - offset;
  const position = Number(range.position ?? -1);
  validateInteger("offset", offset, 0, view.byteLength);
  validateInteger("length", length, 0, view.byteLength - offset);
  validateInteger("position", position, -1);
  return [new Uint8Array(view.buffer, view.byteOffset + offset, length), position < 0 ? undefined : position];
}

export function openFile(operation: Operation, path: Path, flags: string | number): number {
  const bits = parseFlags(flags);
  const hasAnyFlag = (mask: number) => (bits & mask) !== 0;
  const access = { read: !hasAnyFlag(O_WRONLY), write: hasAnyFlag(O_WRONLY | O_RDWR) };
  const creation = { create: hasAnyFlag(O_CREAT), exclusive: hasAnyFlag(O_EXCL), truncate: hasAnyFlag(O_TRUNC) };
  const file = callFileHost<number>(operation, { open: { path: resolvePath(path), ...access, ...creation } });
  openFiles.set(nextDescriptor, { file, position: 0, isAppending: hasAnyFlag(O_APPEND) });
  return nextDescriptor++;
}

export function closeFile(fd: number): void {
  const { file } = getOpenFile(fd, "close");
  openFiles.delete(fd);
  callFileHost(["close"], { close: file });
}

export function readBytes(fd: number, view: ArrayBufferView, ...parameters: unknown[]): number {
  const [target, position] = parseRange(view, parameters);
  const openFile = getOpenFile(fd, "read");
  let totalLength = 0;
  while (totalLength < target.length) {
    const offset = (position ?? openFile.position) + totalLength;
    const length = Math.min(target.length - totalLength, MAX_TRANSFER_LENGTH);
    const [, bytes] = exchangeFileMessages(["read"], { read: { file: openFile.file, offset, length } });
    if (!bytes) break;
    target.set(bytes, totalLength);
    totalLength += bytes.length;
  }
  if (position === undefined) openFile.position += totalLength;
  return totalLength;
}

export function writeBytes(fd: number, data: ArrayBufferView | string, ...parameters: unknown[]): number {
  const [source, position] =
    typeof data === "string"
      ? parseRange(Buffer.from(data, parameters[1] as BufferEncoding), [0, null, parameters[0]])
      : parseRange(data, parameters);
  if (fd === 1 || fd === 2) return (process.stdout.write(source), source.length);
  const openFile = getOpenFile(fd, "write");
  for (let totalLength = 0; totalLength < source.length;) {
    const offset = openFile.isAppending ? null : (position ?? openFile.position) + totalLength;
    const payload = source.subarray(totalLength, totalLength + MAX_TRANSFER_LENGTH);
    totalLength += callFileHost<number>(["write"], { write: { file: openFile.file, offset } }, payload);
  }
  if (position === undefined) openFile.position = openFile.isAppending ? statFile(fd).size : openFile.position + source.length;
  return source.length;
}

export function statFile(fd: number, options?: StatOptions) {
  return requestStats(["fstat"], { stat_file: getOpenFile(fd, "fstat").file }, options);
}

export function truncateFile(fd: number, size = 0): void {
  validateInteger("len", size, Number.MIN_SAFE_INTEGER);
  callFileHost(["ftruncate"], { truncate: { file: getOpenFile(fd, "ftruncate").file, size: Math.max(size, 0) } });
}

export function syncFile(fd: number): void {
  callFileHost(["fsync"], { sync: getOpenFile(fd, "fsync").file });
}
