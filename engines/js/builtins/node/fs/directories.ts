/** The synchronous operations on directories and their entries. */

import { Buffer } from "node:buffer";
import { dirname, join } from "node:path";
import { getRandomBytes } from "../../../kernel/api.ts";
import { createError } from "../shared/errors.ts";
import { callFileHost, createSystemError, ignoreErrors, type Path, resolvePath, toPathString } from "./host.ts";
import { Dirent, type FileType, findStats, getStats } from "./stats.ts";

type ListOptions = { encoding?: BufferEncoding | "buffer"; withFileTypes?: boolean; recursive?: boolean };

function listEntries(path: string): Dirent[] {
  const entries = callFileHost<[string, FileType][]>(["scandir", path], { list: resolvePath(path) });
  return entries.sort(([left], [right]) => (left < right ? -1 : 1)).map(([name, type]) => new Dirent(name, type, path));
}

export function listDirectory(path: Path, options?: ListOptions | BufferEncoding | null): unknown[] {
  const { encoding, withFileTypes, recursive }: ListOptions = typeof options === "string" ? { encoding: options } : (options ?? {});
  const encodeName = (name: string) => (encoding === "buffer" ? Buffer.from(name) : encoding ? Buffer.from(name).toString(encoding) : name);
  const root = toPathString(path);
  const results = [];
  const prefixes = [""];
  for (const prefix of prefixes) {
    for (const entry of listEntries(prefix ? join(root, prefix) : root)) {
      const name = prefix ? `${prefix}/${entry.name}` : entry.name;
      results.push(withFileTypes ? entry : encodeName(name));
      if (recursive && entry.isDirectory()) prefixes.push(name);
    }
  }
  return results;
}

/** With `recursive`, it returns the first directory that it created. */
export function createDirectory(path: Path, options?: { recursive?: boolean }): string | undefined {
  const absolutePath = resolvePath(path);
  const create = () => void callFileHost(["mkdir", path], { create_directory: absolutePath });
  if (!options?.recursive) return create();
  if (findStats("mkdir", path)?.isDirectory()) return undefined;
  const parentPath = dirname(absolutePath);
  const firstPath = parentPath === "/" || findStats("mkdir", parentPath) ? undefined : createDirectory(parentPath, options);
  // Another job can create the directory at the same time.
  ignoreErrors(["EEXIST"], create);
  if (!getStats("mkdir", path).isDirectory()) throw createSystemError("EEXIST", ["mkdir", path]);
  return firstPath ?? absolutePath;
}

export function createTemporaryDirectory(prefix: Path): string {
  const path = toPathString(prefix) + getRandomBytes(6).toBase64().replace(/\W/g, "0").slice(0, 6);
  callFileHost(["mkdtemp", path], { create_directory: resolvePath(path) });
  return path;
}

export function removeDirectory(path: Path): void {
  callFileHost(["rmdir", path], { remove_directory: resolvePath(path) });
}

export function unlinkFile(path: Path): void {
  callFileHost(["unlink", path], { unlink: resolvePath(path) });
}

export function removePath(path: Path, options?: { force?: boolean; recursive?: boolean }): void {
  const stats = (options?.force ? findStats : getStats)("lstat", path);
  if (!stats) return;
  if (!stats.isDirectory()) return unlinkFile(path);
  const directory = toPathString(path);
  if (!options?.recursive)
    throw createError(Error, "ERR_FS_EISDIR", `Path is a directory: rm returned EISDIR (is a directory) ${directory}`);
  for (const { name } of listEntries(directory)) removePath(join(directory, name), options);
  removeDirectory(path);
}

export function renamePath(source: Path, destination: Path): void {
  callFileHost(["rename", source, destination], { rename: { from: resolvePath(source), to: resolvePath(destination) } });
}
