// Runs esbuild.

import { readFileSync } from "node:fs";
import { builtinModules, createRequire } from "node:module";
import { resolve } from "node:path";
import { directory, isAvailable, source } from "./packages.js";

/** @typedef {import("esbuild").Plugin} Plugin */

/** @type {typeof import("esbuild")} */
export const esbuild = createRequire(`${resolve("node_modules")}/`)("esbuild");
export const DYNAMIC_IMPORT_MESSAGES = ["unsupported-dynamic-import", "unsupported-require-call"];
const CREATE_REQUIRE = /\b(?:const|let|var) ([\w$]+) = [\w$.]*createRequire[\w$]*\(import\.meta\.url[^()]*\)/;
/** CommonJS packages load the engine's modules with it. */
const BANNER = 'import { createRequire as __wasmillCreateRequire } from "node:module"; const require = __wasmillCreateRequire("/");';

/** @type {Plugin[]} The plugins that earlier builds have shown to be necessary. */
const sharedPlugins = [];

/** @param {Iterable<string>} texts */
export const createFilter = (texts) => new RegExp(`^(${[...texts].map((text) => text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")).join("|")})$`);

/** @param {"node" | "browser"} platform @param {Plugin[]} plugins */
export async function runBuild(platform, plugins = [], entryPoint = source) {
  const filter = new RegExp(`^(wasmill|(node:)?(${builtinModules.join("|")}))$`);
  /** @type {Plugin["setup"]} */
  const setup = (build) =>
    build.onResolve({ filter }, ({ path, importer }) => (path === "wasmill" || isAvailable(path, importer) ? { path, external: true } : null));
  const { outputFiles, warnings, metafile } = await esbuild.build({
    absWorkingDir: directory,
    entryPoints: [entryPoint],
    outfile: "bundle.js",
    platform,
    plugins: [{ name: "wasmill", setup }, ...plugins, ...sharedPlugins],
    define: { "process.env.NODE_ENV": '"production"' },
    banner: { js: BANNER },
    bundle: true,
    format: "esm",
    target: "es2025",
    conditions: platform === "node" ? ["worker"] : ["worker", "edge-light"],
    // Errors are often named after their class, which bundling can rename.
    keepNames: true,
    legalComments: "none",
    sourcemap: "inline",
    sourcesContent: false,
    logLevel: "silent",
    logOverride: Object.fromEntries(DYNAMIC_IMPORT_MESSAGES.map((id) => [id, "warning"])),
    metafile: true,
    write: false,
  });
  // A comment with the path precedes each file's code.
  const sections = outputFiles[0].text.split(/^\/\/ (?=.*\.\w+$)/m).map((code) => ({ path: code.slice(0, code.indexOf("\n")), code }));
  const [graph, entryPath] = [metafile.inputs, metafile.outputs["bundle.js"].entryPoint ?? ""];
  return { contents: outputFiles[0].contents, warnings, graph, entryPath, sections: sections.filter(({ path }) => path in graph) };
}

/** @param {unknown} error */
export function getBuildErrors(error) {
  if (!(error instanceof Error && "errors" in error)) throw error;
  return /** @type {import("esbuild").BuildFailure} */ (error).errors;
}

/** esbuild does not follow a `require` function that comes from `createRequire`. @param {string[]} paths @returns {Plugin} */
function createRequirePlugin(paths) {
  /** @param {import("esbuild").OnLoadArgs} file @returns {import("esbuild").OnLoadResult} */
  const loadFile = ({ path }) => {
    const code = readFileSync(path, "utf8");
    const [declaration, name] = CREATE_REQUIRE.exec(code) ?? [];
    const calls = new RegExp(`(?<![\\w$.])${RegExp.escape(name ?? "require")}(?=\\(["'])`, "g");
    return { contents: name === "require" ? code.replace(declaration ?? "", "") : code.replace(calls, "require"), loader: "default" };
  };
  return { name: "require", setup: (build) => build.onLoad({ filter: createFilter(paths.map((path) => resolve(directory, path))) }, loadFile) };
}

export async function buildForNode() {
  const bundle = await runBuild("node");
  const paths = bundle.sections.filter(({ code }) => CREATE_REQUIRE.test(code)).map(({ path }) => path);
  if (!paths.length) return bundle;
  sharedPlugins.push(createRequirePlugin(paths));
  return runBuild("node").catch((error) => {
    // The file requires an optional package that is not installed.
    getBuildErrors(error);
    sharedPlugins.pop();
    return bundle;
  });
}
