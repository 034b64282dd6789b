/** Every bundle of `wasmill build` imports this module, so it must stay small. */

import { nodeModuleNames, requireBuiltin } from "../../kernel/api.ts";

export default {
  createRequire: () => requireBuiltin,
  builtinModules: nodeModuleNames,
  isBuiltin: (name: string) => nodeModuleNames.includes(name.replace(/^node:/, "")),
};
