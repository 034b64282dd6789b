/** What a builtin may import from the kernel. The build leaves this import to be resolved at run time. */

export { nodeModuleNames, requireBuiltin } from "./builtins.ts";
export { isGrantedPath, listVariableNames, readVariable } from "./environment.ts";
export { startOperation } from "./event-loop.ts";
export { callHost, exchangeMessages, getRandomBytes, requireJob, writeLog } from "./host.ts";
export { loadNative } from "./native.ts";
export { extendFetch } from "../../../sdk/js/src/fetch.ts";

import { native } from "./native.ts";

/** Returns a text file that `tools/resources.js` generates, or undefined if there is none of that name. */
export const { readResource } = native;
