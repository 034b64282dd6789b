// Lists the exports of the Node.js modules, so that `wasmill build` can reject an import of any other name.

import { compileFunction } from "node:vm";

/**
 * Evaluates the modules in this process. They do not call the host or native code while they load.
 * @param {Map<string, string>} codeByName The bundle of each module, as a function expression.
 */
export function listModuleExports(codeByName) {
  /** @type {Map<string, { exports: { default?: object } }>} */
  const modules = new Map();
  const kernel = { requireBuiltin, nodeModuleNames: [...codeByName.keys()], listVariableNames: () => [], loadNative: () => ({}) };

  /** @param {string} specifier @returns {object} */
  function requireBuiltin(specifier) {
    if (specifier === "kernel") return kernel;
    if (specifier.startsWith("globals/")) return globalThis;
    const name = specifier.replace(/^node:/, "");
    if (!modules.has(name)) {
      const module = { exports: {} };
      modules.set(name, module);
      compileFunction(`return ${codeByName.get(name)}`)()(module, requireBuiltin);
    }
    return modules.get(name)?.exports.default ?? {};
  }

  return Object.fromEntries(kernel.nodeModuleNames.map((name) => [name, Object.keys(requireBuiltin(name))]));
}
