// Finds what the plugin's packages need from the sandbox. A relative path starts at the plugin's directory.

import { readFileSync, realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";

export const [source, output, manifest] = process.argv.slice(2);
export const directory = realpathSync(dirname(source));
/** @type {Map<string, string[]>} */
const engineExports = new Map(Object.entries(JSON.parse(manifest).exports));
/** The engine has these modules, but their functions that need a socket throw. */
const SOCKET_MODULES = ["dns", "http2", "net", "tls"];
/** @type {Map<string, Record<string, unknown>>} */
const packageFiles = new Map();

/** @param {string} path */
export const getPackageName = (path) => /^.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(path)?.[1];
/** @param {string} path */
export const getPackageDirectory = (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0];

/** Returns the package.json of the package that contains `path`. @param {string} path */
function readPackageFile(path) {
  return packageFiles.getOrInsertComputed(getPackageDirectory(path) ?? "", (packageDirectory) => {
    try {
      return packageDirectory ? JSON.parse(readFileSync(resolve(directory, packageDirectory, "package.json"), "utf8")) : {};
    } catch {
      return {};
    }
  });
}

/** @param {string} path */
export function hasBrowserBuild(path) {
  const { browser, exports, imports } = readPackageFile(path);
  return Boolean(browser) || /"(browser|edge-light|node)":/.test(JSON.stringify([exports, imports]));
}

/** @param {string} specifier @param {string} importer */
export function isAvailable(specifier, importer) {
  const name = specifier.replace(/^node:/, "");
  if (name !== "worker_threads" && !SOCKET_MODULES.includes(name)) return engineExports.has(name);
  const code = readFileSync(resolve(directory, importer), "utf8");
  if (name === "worker_threads") return !/\bWorker\b/.test(code);
  // An HTTP client needs sockets only for optional features, such as proxies.
  const { name: packageName, keywords } = readPackageFile(importer);
  if (/\bhttps?2?\b/i.test(String([packageName, keywords]))) return true;
  return name === "net" && /\bisIP/.test(code) && !/\.connect\(|createConnection|createServer|new [\w.]*Socket\b/.test(code);
}

/** Returns a message for each name that `code` imports and that its module lacks. @param {{ path: string, code: string }} section */
export function findMissingExports({ path, code }) {
  return [...code.matchAll(/^import (?:[\w$]+, )?\{([^}]*)\} from "((?:node:)?([^"]+))";$/gm)].flatMap(([, list, specifier, moduleName]) => {
    const names = list.split(",").map((item) => item.trim().split(" ")[0]);
    const missingNames = names.filter((name) => name && name !== "default" && engineExports.get(moduleName)?.includes(name) === false);
    return missingNames.length ? [describeMissingImport(path, `${missingNames.join(", ")} from ${specifier}`)] : [];
  });
}

/** @param {string} importer @param {string} subject */
export function describeMissingImport(importer, subject) {
  const packageName = getPackageName(importer);
  const [name, fix] = packageName ? [`the package ${packageName}`, "Use a package that supports edge runtimes"] : ["the handler", "Remove it"];
  return `${name} imports ${subject}, which the sandbox does not provide. ${fix}`;
}

/** A package's data files are not in the bundle. Code that tests `import.meta.url` expects that. @param {string} code */
export function readsOwnFiles(code) {
  const hasOwnPath = /\b__dirname\b|import\.meta\.dirname|(fileURLToPath\d*\(|new URL\d*\(.*)import\.meta\.url/.test(code);
  return hasOwnPath && /readFile|createReadStream/.test(code) && !/import\.meta\.url (==|\?\?)/.test(code);
}
