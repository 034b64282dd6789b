// Bundles a plugin with its packages: node bundle.js SOURCE_FILE OUTPUT_FILE MANIFEST_JSON, with esbuild's installation
// as the working directory. It runs none of the plugin's code.

import { writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { DYNAMIC_IMPORT_MESSAGES, esbuild, getBuildErrors, runBuild } from "./bundler/build.js";
import { buildWithFallbacks } from "./bundler/fallback.js";
import { describeMissingImport, findMissingExports, getPackageName, output } from "./bundler/packages.js";

/** Replaces esbuild's advice to bundle for Node.js. @param {import("esbuild").Message} error */
function explainError(error) {
  const path = /^Could not resolve "(.*)"$/.exec(error.text)?.[1];
  return path && isBuiltin(path) ? { ...error, text: describeMissingImport(error.location?.file ?? "", path), notes: [] } : error;
}

/** @type {import("esbuild").PartialMessage[]} */
let errors;
try {
  // The browser build also reports the errors, because a Node.js build accepts every builtin module.
  const bundle = await buildWithFallbacks().catch((error) => void getBuildErrors(error));
  const { contents, warnings, sections } = bundle ?? (await runBuild("browser"));
  // A package's computed import is usually an optional feature, and it throws an error that names the module.
  const ownWarnings = warnings.filter(({ location }) => !getPackageName(location?.file ?? ""));
  const missingExports = new Set(sections.flatMap(findMissingExports));
  errors = [...ownWarnings.filter(({ id }) => DYNAMIC_IMPORT_MESSAGES.includes(id)), ...[...missingExports].map((text) => ({ text }))];
  process.stderr.write((await esbuild.formatMessages(ownWarnings.filter((warning) => !errors.includes(warning)), { kind: "warning" })).join(""));
  writeFileSync(output, contents);
} catch (error) {
  errors = getBuildErrors(error).map(explainError);
}
process.stderr.write((await esbuild.formatMessages(errors, { kind: "error" })).join(""));
process.exitCode = errors.length ? 1 : 0;
