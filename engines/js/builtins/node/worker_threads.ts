/** Packages import this module to detect the main thread. `wasmill build` rejects those that depend on a `Worker`. */

import { createUnsupportedFunctions } from "./shared/errors.ts";
import { exportGlobals } from "./shared/globals.ts";

export default exportGlobals(
  { isMainThread: true, threadId: 0, parentPort: null, workerData: null, ...createUnsupportedFunctions("worker_threads", ["Worker"]) },
  ["MessageChannel", "MessagePort"],
);
