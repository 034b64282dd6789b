import { Buffer } from "node:buffer";
import { dirname } from "node:path";
import { S_IFDIR, S_IFLNK, S_IFREG } from "unenv/node/internal/fs/constants";
import { createUnsupportedError } from "../shared/errors.ts";
import { callFileHost, ignoreErrors, type Operation, type Path, resolvePath } from "./host.ts";

export type FileType = "file" | "directory" | "symlink" | "other";
export type StatOptions = { bigint?: boolean; throwIfNoEntry?: boolean };
type Metadata = { type: FileType; size: number; accessed_ms: number; modified_ms: number; changed_ms: number };

/** The host reports no permissions, but archivers need a mode. */
const MODES = { file: S_IFREG | 0o644, directory: S_IFDIR | 0o755, symlink: S_IFLNK | 0o777, other: 0 };

class Entry {
  readonly #type: FileType;

  constructor(type: FileType) {
    this.#type = type;
  }

  isFile(): boolean {
    return this.#type === "file";
  }

  isDirectory(): boolean {
    return this.#type === "directory";
  }

  isSymbolicLink(): boolean {
    return this.#type === "symlink";
  }

  static {
    for (const name of ["isBlockDevice", "isCharacterDevice", "isFIFO", "isSocket"]) {
      const value = function (this: Entry) {
        if (this.#type === "other") throw createUnsupportedError(`${name} for a special file`);
        return false;
      };
      Object.defineProperty(this.prototype, name, { value, configurable: true, writable: true });
    }
  }
}

export class Dirent extends Entry {
  name: string;
  parentPath: string;

  constructor(name: string, type: FileType, parentPath: string) {
    super(type);
    this.name = name;
    this.parentPath = parentPath;
  }
}

export class Stats extends Entry {
  mode: number;
  size: number;

  constructor(metadata: Metadata) {
    super(metadata.type);
    this.mode = MODES[metadata.type];
    this.size = metadata.size;
    const times = { atime: metadata.accessed_ms, mtime: metadata.modified_ms, ctime: metadata.changed_ms };
    for (const [name, timeMs] of Object.entries(times))
      Object.assign(this, { [`${name}Ms`]: timeMs, [name]: new Date(Math.round(timeMs)) });
  }
}

export function requestStats(operation: Operation, request: object, options?: StatOptions): Stats {
  if (options?.bigint) throw createUnsupportedError("The option bigint");
  return new Stats(callFileHost(operation, request));
}

export function getStats(syscall: string, path: Path, options?: StatOptions): Stats {
  return requestStats([syscall, path], { stat: { path: resolvePath(path), follow: syscall !== "lstat" } }, options);
}

export function findStats(syscall: string, path: Path, options?: StatOptions): Stats | undefined {
  return ignoreErrors(["ENOENT", "ENOTDIR"], () => getStats(syscall, path, options));
}

/** The host cannot read a symbolic link's target, so a `path` that contains one throws. */
export function getRealPath(path: Path, options?: string | { encoding?: string | null } | null): string | Buffer {
  const realPath = resolvePath(path);
  getStats("lstat", realPath);
  // The ancestors of a granted directory have no metadata.
  for (let ancestor = realPath; ancestor !== "/"; ancestor = dirname(ancestor)) {
    if (findStats("lstat", ancestor)?.isSymbolicLink()) throw createUnsupportedError(`realpath for the symbolic link ${ancestor}`);
  }
  const encoding = (typeof options === "string" ? options : options?.encoding) ?? "utf8";
  return encoding === "buffer" ? Buffer.from(realPath) : Buffer.from(realPath).toString(encoding as BufferEncoding);
}
