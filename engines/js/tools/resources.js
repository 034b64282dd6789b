// Bundles the kernel and the builtins into the resources that the interpreter requests by name.

import { globSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join, relative, resolve } from "node:path";
import { build } from "esbuild";
import { listModuleExports } from "./module-exports.js";

const engineDirectory = dirname(import.meta.dirname);
const builtinsDirectory = join(engineDirectory, "builtins");

/**
 * Maps each builtin's name to its file. `node/fs.promises.ts` is the builtin `node/fs/promises`. A file in a deeper
 * directory is not a builtin, and is copied into each one that imports it.
 */
export function listBuiltins() {
  const paths = globSync("{globals,node}/*.ts", { cwd: builtinsDirectory }).sort();
  return new Map(paths.map((path) => [path.replace(/\.ts$/, "").replaceAll(".", "/"), join(builtinsDirectory, path)]));
}

/** @type {import("esbuild").Plugin} */
const externalizeBuiltins = {
  name: "builtins",
  setup(builder) {
    const namesByPath = new Map([...listBuiltins()].map(([name, path]) => [path, name.replace(/^node\//, "node:")]));
    namesByPath.set(join(engineDirectory, "kernel/api.ts"), "kernel");
    builder.onResolve({ filter: /./ }, ({ path, resolveDir, kind }) => {
      if (kind === "entry-point") return undefined;
      // A library's `require("process/")` means the package, which the builtin replaces too.
      const moduleName = path.replace(/^(process|events|util|string_decoder)\/$/, "$1");
      const name = isBuiltin(moduleName) ? moduleName : namesByPath.get(resolve(resolveDir, path));
      return name === undefined ? undefined : { path: name, external: true };
    });
  },
};

/**
 * Returns a function expression with `parameters`, whose body is the bundle.
 * @param {string} path
 * @param {string} parameters
 * @param {import("esbuild").Plugin[]} plugins
 */
async function bundleFile(path, parameters, plugins) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: engineDirectory,
    entryPoints: [path],
    plugins,
    bundle: true,
    format: "cjs",
    conditions: ["worker"],
    define: { "process.env.NODE_ENV": '"production"' },
    // Identifiers remain, because scripts read the names of classes.
    minifySyntax: true,
    minifyWhitespace: true,
    legalComments: "none",
    metafile: true,
    write: false,
  });
  return { code: `(function(${parameters}){${outputFiles[0].text}})`, inputs: Object.keys(metafile.inputs) };
}

export function bundleKernel() {
  return bundleFile(join(engineDirectory, "kernel/main.ts"), "module,loadNativeModule", []);
}

/** @param {string} path */
export function bundleBuiltin(path) {
  return bundleFile(path, "module,require", [externalizeBuiltins]);
}

/** Every named export of a file in `builtins/globals` is a global, except its `preload` hook. */
export async function createManifest() {
  const builtins = [...listBuiltins()];
  const entryPoints = builtins.filter(([name]) => name.startsWith("globals/")).map(([, path]) => path);
  const { metafile } = await build({ absWorkingDir: engineDirectory, entryPoints, outdir: "out", format: "esm", metafile: true, write: false });
  const globals = Object.values(metafile.outputs).flatMap(({ entryPoint = "", exports }) =>
    exports.filter((name) => name !== "preload" && name !== "default").map((name) => [name, relative("builtins", entryPoint).replace(/\.ts$/, "")]),
  );
  const modules = builtins.filter(([name]) => name.startsWith("node/"));
  const bundles = await Promise.all(modules.map(([, path]) => bundleBuiltin(path)));
  const exports = listModuleExports(new Map(modules.map(([name], index) => [name.slice("node/".length), bundles[index].code])));
  return JSON.stringify({ modules: Object.keys(exports), exports, globals: Object.fromEntries(globals) });
}
