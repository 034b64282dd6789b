// Collects the licences of the libraries in `dist`, which must accompany each binary that embeds it.

import { execFileSync } from "node:child_process";
import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const engineDirectory = dirname(import.meta.dirname);

/** @typedef {{ name: string, version: string, license: string, directory: string }} Library */

/** @returns {Library[]} */
function listCrates() {
  const flags = ["--format-version=1", "--locked", "--filter-platform=wasm32-unknown-unknown"];
  const output = execFileSync("cargo", ["metadata", ...flags], { cwd: engineDirectory, encoding: "utf8", maxBuffer: Infinity });
  /** @type {{ packages: (Library & { source: string | null, manifest_path: string })[] }} */
  const { packages } = JSON.parse(output);
  return packages.filter(({ source }) => source).map((crate) => ({ ...crate, directory: dirname(crate.manifest_path) }));
}

/** @param {string[]} inputs The files that the bundles contain. */
export function formatLicenses(inputs) {
  const directories = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  /** @type {Library[]} */
  const npmPackages = [...directories].sort().map((path) => {
    const directory = join(engineDirectory, path);
    return { ...JSON.parse(readFileSync(join(directory, "package.json"), "utf8")), directory };
  });
  const entries = [...npmPackages, ...listCrates()].flatMap(({ name, version, license, directory }) => {
    const paths = globSync("{,quickjs/,vendor/*/}{LICEN[CS]E,[Ll]icen[cs]e,COPYING,NOTICE}*", { cwd: directory }).sort();
    const texts = paths.map((path) => readFileSync(join(directory, path), "utf8").trim());
    return (texts.length ? texts : ["The package contains no licence file."]).map((text) => ({ title: `${name} ${version} (${license})`, text }));
  });
  const groups = Map.groupBy(entries, ({ text }) => text.replace(/\s+/g, " ")).values();
  return [...groups].map((group) => `${group.map(({ title }) => `# ${title}\n`).join("")}\n${group[0].text}\n`).join("\n");
}
