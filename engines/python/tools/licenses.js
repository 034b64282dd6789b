// Collects the licences of the libraries in `dist`, which must accompany each binary that embeds it.

import { execFileSync } from "node:child_process";
import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const engineDirectory = dirname(import.meta.dirname);
const WASI_LIBC_NOTICE = `wasi-libc is available under Apache-2.0 WITH LLVM-exception, Apache-2.0 or MIT.
It includes parts of musl (MIT), cloudlibc (BSD-2-Clause) and dlmalloc (CC0-1.0).`;

/** @param {string} workspaceDirectory */
function listCrateLicenses(workspaceDirectory) {
  const flags = ["--format-version=1", "--locked", "--filter-platform=wasm32-wasip1"];
  const output = execFileSync("cargo", ["metadata", ...flags], { cwd: workspaceDirectory, encoding: "utf8", maxBuffer: Infinity });
  /** @type {{ packages: { name: string, version: string, license: string, manifest_path: string }[] }} */
  const { packages } = JSON.parse(output);
  return packages
    .filter(({ name }) => !name.startsWith("wasmill-"))
    .flatMap(({ name, version, license, manifest_path }) => {
      const directory = dirname(manifest_path);
      const paths = globSync("{,src/zlib/,bzip2-*/}{LICEN[CS]E,[Ll]icen[cs]e,COPYING,NOTICE}*", { cwd: directory }).sort();
      const texts = paths.map((path) => readFileSync(join(directory, path), "utf8").trim());
      return (texts.length ? texts : ["The package contains no licence file."]).map((text) => ({ title: `${name} ${version} (${license})`, text }));
    });
}

/** @param {string} workDirectory */
export function formatLicenses(workDirectory) {
  const sourceLicenses = [
    ["CPython (PSF-2.0), and the software that it incorporates", "cpython/source/Doc/license.rst"],
    ["CPython (PSF-2.0)", "cpython/source/LICENSE"],
    ["tzdata (Apache-2.0)", "tzdata/LICENSE"],
  ].map(([title, path]) => ({ title, text: readFileSync(join(workDirectory, path), "utf8").trim() }));
  const crateLicenses = [engineDirectory, join(engineDirectory, "packages")].flatMap(listCrateLicenses);
  const entries = [...sourceLicenses, { title: "wasi-libc", text: WASI_LIBC_NOTICE }, ...crateLicenses];
  const groups = Map.groupBy(entries, ({ text }) => text.replace(/\s+/g, " ")).values();
  return [...groups].map((group) => `${[...new Set(group.map(({ title }) => `# ${title}\n`))].join("")}\n${group[0].text}\n`).join("\n");
}
