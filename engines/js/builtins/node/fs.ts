/** Accesses the directories that the plugin is granted. Every form of an operation blocks until the host has replied. */

import type { Path } from "./fs/host.ts";
import { descriptorOperations, pathOperations } from "./fs/operations.ts";
import { constants, parseReadParameters, promises } from "./fs/promises.ts";
import { Dirent, getStats, Stats } from "./fs/stats.ts";
import { createReadStream, createWriteStream } from "./fs/streams.ts";
import { validateFunction } from "./shared/errors.ts";

type Callback = (...values: unknown[]) => void;

const PROMISIFY_CUSTOM = Symbol.for("nodejs.util.promisify.custom");

/** `run` returns the values that the callback gets after the error. */
function createCallbackForm(run: (parameters: unknown[]) => unknown[]) {
  return (...parameters: unknown[]) => {
    const callback = parameters.pop() as Callback;
    validateFunction("cb", callback);
    try {
      setImmediate(callback, null, ...run(parameters));
    } catch (error) {
      // Invalid arguments are thrown, as in Node.js.
      if (error instanceof TypeError || error instanceof RangeError) throw error;
      setImmediate(callback, error);
    }
  };
}

/** The callbacks of `read` and `write` get a length and the buffer, which `util.promisify` puts in one object. */
function createTransferForm(lengthName: string, operation: (...parameters: never[]) => number, parse = (values: unknown[]) => values) {
  const run = ([fd, ...rest]: unknown[]) => {
    const parameters = parse(rest);
    return [Reflect.apply(operation, undefined, [fd, ...parameters]), parameters[0]];
  };
  const runAsync = async (...parameters: unknown[]) => {
    const [length, buffer] = run(parameters);
    return { [lengthName]: length, buffer };
  };
  return Object.assign(createCallbackForm(run), { [PROMISIFY_CUSTOM]: runAsync });
}

function existsSync(path: Path): boolean {
  try {
    return Boolean(getStats("access", path));
  } catch {
    return false;
  }
}

const operations = Object.entries({ ...pathOperations, ...descriptorOperations });
const callbackForms = Object.fromEntries(
  operations.map(([name, operation]) => [name, createCallbackForm((parameters) => [Reflect.apply(operation, undefined, parameters)])]),
);

export default {
  ...Object.fromEntries(operations.map(([name, operation]) => [`${name}Sync`, operation])),
  ...callbackForms,
  read: createTransferForm("bytesRead", descriptorOperations.read, parseReadParameters),
  write: createTransferForm("bytesWritten", descriptorOperations.write),
  close: (fd: number, callback?: Callback) => (callback ? callbackForms.close(fd, callback) : descriptorOperations.close(fd)),
  exists: Object.assign((path: Path, callback: Callback) => void setImmediate(callback, existsSync(path)), {
    [PROMISIFY_CUSTOM]: async (path: Path) => existsSync(path),
  }),
  existsSync,
  createReadStream,
  createWriteStream,
  constants,
  promises,
  Dirent,
  Stats,
};
