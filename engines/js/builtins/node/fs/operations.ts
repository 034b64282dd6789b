/** The synchronous operations under their Node.js names. The callback and promise forms are derived from them. */

import { createUnsupportedError } from "../shared/errors.ts";
import { closeFile, openFile, readBytes, statFile, syncFile, truncateFile, writeBytes } from "./descriptors.ts";
import {
  createDirectory,
  createTemporaryDirectory,
  listDirectory,
  removeDirectory,
  removePath,
  renamePath,
  unlinkFile,
} from "./directories.ts";
import { appendFile, checkAccess, copyFile, readFile, truncatePath, writeFile } from "./files.ts";
import type { Path } from "./host.ts";
import { findStats, getRealPath, getStats, type StatOptions } from "./stats.ts";

function createStatFunction(syscall: string) {
  return (path: Path, options?: StatOptions) => (options?.throwIfNoEntry === false ? findStats : getStats)(syscall, path, options);
}

/** The host has no operation for it, but directory walkers import it. */
function readLink(): never {
  throw createUnsupportedError("fs.readlink");
}

export const pathOperations = {
  access: checkAccess,
  appendFile,
  copyFile,
  lstat: createStatFunction("lstat"),
  mkdir: createDirectory,
  mkdtemp: createTemporaryDirectory,
  open: (path: Path, flags?: string | number) => openFile(["open", path], path, flags ?? "r"),
  readdir: listDirectory,
  readFile,
  readlink: readLink,
  realpath: getRealPath,
  rename: renamePath,
  rm: removePath,
  rmdir: removeDirectory,
  stat: createStatFunction("stat"),
  truncate: truncatePath,
  unlink: unlinkFile,
  writeFile,
};

export const descriptorOperations = {
  close: closeFile,
  fdatasync: syncFile,
  fstat: statFile,
  fsync: syncFile,
  ftruncate: truncateFile,
  read: readBytes,
  write: writeBytes,
};
