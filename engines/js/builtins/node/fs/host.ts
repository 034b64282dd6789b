/** Calls the host's file primitives, and reports their errors as Node.js does. */

import { Buffer } from "node:buffer";
import { resolve } from "node:path";
import type url from "node:url";
import { exchangeMessages, isGrantedPath, requireBuiltin, requireJob } from "../../../kernel/api.ts";
import { createArgumentTypeError, createError } from "../shared/errors.ts";

export type Path = string | Uint8Array | URL;
/** The system call and the paths that an error names. */
export type Operation = [syscall: string, path?: Path, destination?: Path];

/** Linux's number and libuv's description of each code. */
const ERRORS: Record<string, [number, string]> = {
  EPERM: [1, "operation not permitted"],
  ENOENT: [2, "no such file or directory"],
  EIO: [5, "i/o error"],
  EBADF: [9, "bad file descriptor"],
  EACCES: [13, "permission denied"],
  EBUSY: [16, "resource busy or locked"],
  EEXIST: [17, "file already exists"],
  EXDEV: [18, "cross-device link not permitted"],
  ENOTDIR: [20, "not a directory"],
  EISDIR: [21, "illegal operation on a directory"],
  EINVAL: [22, "invalid argument"],
  EMFILE: [24, "too many open files"],
  EFBIG: [27, "file too large"],
  ENOSPC: [28, "no space left on device"],
  EROFS: [30, "read-only file system"],
  ENAMETOOLONG: [36, "name too long"],
  ENOTEMPTY: [39, "directory not empty"],
  ELOOP: [40, "too many symbolic links encountered"],
  EILSEQ: [84, "illegal byte sequence"],
  EDQUOT: [122, "disk quota exceeded"],
};

export function toPathString(path: Path): string {
  if (typeof path === "string") return path;
  if (path instanceof Uint8Array) return Buffer.from(path).toString();
  if (path?.href) return requireBuiltin<typeof url>("node:url").fileURLToPath(path);
  throw createArgumentTypeError("path", "of type string or an instance of Buffer or URL", path);
}

export function resolvePath(path: Path): string {
  const text = toPathString(path);
  if (text.includes("\0")) throw createError(TypeError, "ERR_INVALID_ARG_VALUE", "The argument 'path' must not contain null bytes");
  return resolve(text).toWellFormed();
}

export function createSystemError(code: string, [syscall, ...paths]: Operation): Error {
  const [errno, description] = ERRORS[code] ?? ERRORS.EIO;
  const [path, dest] = paths.map((path) => path && toPathString(path));
  const suffix = (path === undefined ? "" : ` '${path}'`) + (dest === undefined ? "" : ` -> '${dest}'`);
  const properties = { errno: -errno, code, syscall, ...(path !== undefined && { path }), ...(dest !== undefined && { dest }) };
  return Object.assign(new Error(`${code}: ${description}, ${syscall}${suffix}`), properties);
}

export function exchangeFileMessages<Value>(operation: Operation, request: object, payload?: Uint8Array): [Value, Uint8Array | undefined] {
  // Packages look for settings files while they load, which must not make their top-level code run in every job.
  const [, path] = operation;
  if (path !== undefined && !isGrantedPath(resolvePath(path))) throw createSystemError("ENOENT", operation);
  requireJob("accesses a granted directory");
  const [reply, bytes] = exchangeMessages<{ Ok: Value } | { Err: string }>({ file: request }, payload);
  if ("Err" in reply) throw createSystemError(reply.Err, operation);
  return [reply.Ok, bytes];
}

export function callFileHost<Value = void>(operation: Operation, request: object, payload?: Uint8Array): Value {
  return exchangeFileMessages<Value>(operation, request, payload)[0];
}

/** Returns undefined if `action` throws an error with one of `codes`. */
export function ignoreErrors<Value>(codes: string[], action: () => Value): Value | undefined {
  try {
    return action();
  } catch (error) {
    if (codes.includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}
