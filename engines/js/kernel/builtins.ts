/** Loads the files of `builtins/` on first use, so that a snapshot contains only those that its script needs. */

import { native } from "./native.ts";

/** `tools/resources.js` generates it from the names and the exports of the files in `builtins/`. */
interface Manifest {
  /** The names of the Node.js modules, without `node:`. */
  modules: string[];
  /** The builtin that exports each global. */
  globals: Record<string, string>;
}

const REQUIRE_KEY = "wasmill.require";

const manifest: Manifest = JSON.parse(native.readResource("manifest") ?? "");
const loadedModules = new Map<string, { exports: unknown }>();

export const nodeModuleNames: readonly string[] = manifest.modules;

export function registerModule(name: string, exports: object): void {
  loadedModules.set(name, { exports });
}

function loadResource(name: string): unknown {
  let module = loadedModules.get(name);
  if (!module) {
    loadedModules.set(name, (module = { exports: {} }));
    try {
      native.compileBuiltin(name)(module, requireBuiltin);
    } catch (error) {
      loadedModules.delete(name);
      throw error;
    }
  }
  return module.exports;
}

/** Returns a Node.js module, the SDK, or the exports of a builtin such as `globals/url`. */
export function requireBuiltin<Exports = unknown>(name: string): Exports {
  const moduleName = name.replace(/^node:/, "");
  if (manifest.modules.includes(moduleName)) return (loadResource(`node/${moduleName}`) as { default: Exports }).default;
  if (loadedModules.has(name) || name.startsWith("globals/")) return loadResource(name) as Exports;
  const fix = name.startsWith("node:")
    ? "The sandbox does not provide this Node.js module"
    : "To use packages or several files, create a project with `wasmill new NAME --lang js`, and run `wasmill build`";
  throw Object.assign(new Error(`Cannot find module '${name}'. ${fix}`), { code: "MODULE_NOT_FOUND" });
}

/** Returns an ES module that exports the properties of the builtin `name`. */
export function createModuleSource(name: string): string {
  const keys = Object.keys(requireBuiltin<object>(name)).filter((key) => key !== "default");
  const declarations = keys.map((key, index) => `const v${index} = m[${JSON.stringify(key)}]; export { v${index} as ${JSON.stringify(key)} };`);
  return `const m = globalThis[Symbol.for("${REQUIRE_KEY}")](${JSON.stringify(name)}); export default m; ${declarations.join("")}`;
}

export function defineGlobal(name: PropertyKey, value: unknown): void {
  Object.defineProperty(globalThis, name, { value, configurable: true, writable: true, enumerable: false });
}

export function defineLazyGlobals(): void {
  defineGlobal(Symbol.for(REQUIRE_KEY), requireBuiltin);
  for (const [name, builtin] of Object.entries(manifest.globals)) {
    const get = () => {
      const value = requireBuiltin<Record<string, unknown>>(builtin)[name];
      defineGlobal(name, value);
      return value;
    };
    Object.defineProperty(globalThis, name, { configurable: true, get, set: (value) => defineGlobal(name, value) });
  }
}

/** Loads the builtins that `code` mentions, which every job would otherwise load again. */
export function preloadBuiltins(code: string): void {
  const mentionedGlobals = Object.keys(manifest.globals).filter((name) => code.includes(name));
  const builtins = new Set(mentionedGlobals.map((name) => manifest.globals[name]));
  if (code.includes("toLocale") || code.includes("localeCompare")) builtins.add("globals/intl");
  for (const builtin of builtins) requireBuiltin<{ preload?(code: string): void }>(builtin).preload?.(code);
  for (const name of mentionedGlobals) Reflect.get(globalThis, name);
  for (const name of manifest.modules) {
    if (code.includes(`("${name}")`) || code.includes(`("node:${name}")`)) requireBuiltin(name);
  }
}
