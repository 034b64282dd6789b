// Packages get their Node.js builds. If a file needs something that the sandbox lacks, the nearest package on its import
// path that has a browser build gets that instead, and so do its dependencies.

import { isBuiltin } from "node:module";
import { dirname, resolve } from "node:path";
import { buildForNode, createFilter, runBuild } from "./build.js";
import { directory, findMissingExports, getPackageDirectory, getPackageName, hasBrowserBuild, isAvailable, readsOwnFiles } from "./packages.js";

/** @typedef {import("esbuild").Plugin} Plugin */
/** @typedef {import("esbuild").Metafile["inputs"]} Graph */
/** @typedef {Graph[string]["imports"][0] & { importer: string }} Import */
/** @typedef {Awaited<ReturnType<typeof runBuild>>} Bundle */

/** @param {Graph} graph @param {string} importer @returns {Import[]} */
function listImports(graph, importer) {
  return graph[importer].imports.filter(({ external }) => !external).map((item) => ({ ...item, importer }));
}

/** Returns `paths` and all the files that they lead to. @param {string[]} paths @param {(path: string) => string[]} listNextFiles */
function traverseFiles(paths, listNextFiles) {
  const files = new Set(paths);
  for (const file of files) for (const nextFile of listNextFiles(file)) files.add(nextFile);
  return [...files];
}

/** @param {Bundle} bundle */
function findUnsupportedFiles({ graph, sections }) {
  const ownImports = Object.keys(graph).flatMap((file) => (getPackageName(file) ? [] : listImports(graph, file)));
  const directPackages = new Set([undefined, ...ownImports.map(({ path }) => getPackageName(path))]);
  /** An indirect dependency's threads usually serve an optional feature. @param {string} specifier @param {string} importer */
  const isMissing = (specifier, importer) =>
    isBuiltin(specifier) && !isAvailable(specifier, importer) && (!specifier.endsWith("worker_threads") || directPackages.has(getPackageName(importer)));
  const unsupportedSections = sections.filter(
    ({ path, code }) =>
      graph[path].imports.some((target) => target.external && isMissing(target.path, path)) ||
      findMissingExports({ path, code }).length ||
      (hasBrowserBuild(path) && readsOwnFiles(code)),
  );
  return unsupportedSections.map(({ path }) => path);
}

/** Returns the files that keep their Node.js build, and their imports of browser builds. @param {Bundle} bundle @param {string[]} paths */
function splitGraph({ graph, entryPath }, paths) {
  const importsByTarget = Map.groupBy(Object.keys(graph).flatMap((file) => listImports(graph, file)), ({ path }) => path);
  const listImporters = (/** @type {string} */ path) => (importsByTarget.get(path) ?? []).map(({ importer }) => importer);
  const replacedFiles = traverseFiles(paths, (path) => (hasBrowserBuild(path) ? [] : listImporters(path).filter(getPackageName)));
  const replacedPackages = new Set(replacedFiles.map(getPackageDirectory));
  const packageRoots = Object.keys(graph).filter((path) => replacedPackages.has(getPackageDirectory(path)));
  const dependencies = new Set(traverseFiles(packageRoots, (file) => listImports(graph, file).map(({ path }) => path)).map(getPackageDirectory));
  // The handler must get the same instance of a package as a browser build that imports it.
  const isReplaced = (/** @type {Import} */ { importer, path }) =>
    (getPackageName(importer) ? replacedPackages : dependencies).has(getPackageDirectory(path));
  const nodeFiles = traverseFiles([entryPath], (file) => listImports(graph, file).flatMap((item) => (isReplaced(item) ? [] : [item.path])));
  return { nodeFiles, browserImports: nodeFiles.flatMap((file) => listImports(graph, file).filter(isReplaced)) };
}

/** Bundles only the targets of `imports`, and returns every resolution. @param {Import[]} imports */
async function resolveForBrowser(imports) {
  /** @param {import("esbuild").OnLoadArgs} file */
  const loadStub = ({ path }) => {
    if (path === "stub:entry") return { contents: imports.map((_, index) => `import "stub:${index}";`).join("") };
    const { importer, kind, original } = imports[Number(path.slice("stub:".length))];
    const contents = `${kind === "require-call" ? "require" : "import"}(${JSON.stringify(original)})`;
    return { contents, resolveDir: resolve(directory, dirname(importer)) };
  };
  /** @type {Plugin["setup"]} */
  const setup = (build) => {
    build.onResolve({ filter: /^stub:/ }, ({ path }) => ({ path, namespace: "stub" }));
    build.onLoad({ filter: /./, namespace: "stub" }, loadStub);
  };
  const { graph } = await runBuild("browser", [{ name: "stubs", setup }], "stub:entry");
  return [
    ...imports.flatMap(({ importer }, index) => listImports(graph, `stub:stub:${index}`).map((item) => ({ ...item, importer }))),
    ...Object.keys(graph).flatMap((file) => (file.startsWith("stub:") ? [] : listImports(graph, file))),
  ];
}

/** Repeats the resolutions of a browser build in a Node.js build. @param {Import[]} imports @returns {Plugin} */
function createResolutionPlugin(imports) {
  /** @type {Map<string, Map<string, string>>} The target of each specifier, by importer. */
  const targets = new Map();
  for (const { importer, path, original = path } of imports) {
    // A plugin's resolution is slower, so unmapped relative imports remain with esbuild.
    const [literalPath, targetPath] = [resolve(directory, dirname(importer), original), resolve(directory, path)];
    if (targetPath.startsWith(literalPath) && /^((\/index)?\.\w+)?$/.test(targetPath.slice(literalPath.length))) continue;
    targets.getOrInsert(original, new Map()).set(resolve(directory, importer), path);
  }
  /** @type {Plugin["setup"]} */
  const setup = (build) => {
    build.onResolve({ filter: createFilter(targets.keys()) }, ({ path, importer }) => {
      const target = targets.get(path)?.get(importer);
      if (target?.startsWith("(disabled):")) return { path, namespace: "disabled" };
      return target ? { path: resolve(directory, target) } : null;
    });
    build.onLoad({ filter: /./, namespace: "disabled" }, () => ({ contents: "module.exports = {};" }));
  };
  return { name: "browser", setup };
}

/** Returns undefined if a plain browser build is equivalent, or is the only option. */
export async function buildWithFallbacks() {
  const bundle = await buildForNode();
  const unsupportedFiles = findUnsupportedFiles(bundle);
  if (!unsupportedFiles.length) return bundle;
  if (!unsupportedFiles.every(getPackageName)) return undefined;
  const { nodeFiles, browserImports } = splitGraph(bundle, unsupportedFiles);
  if (!nodeFiles.some(hasBrowserBuild)) return undefined;
  return runBuild("node", [createResolutionPlugin(await resolveForBrowser(browserImports))]);
}
