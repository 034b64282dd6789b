// Writes `dist`: node write-dist.js INTERPRETER.wasm TRANSPILER.wasm

import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { constants, zstdCompressSync } from "node:zlib";
import { generateIntlResources } from "./intl-resources.js";
import { formatLicenses } from "./licenses.js";
import { extractMemoryImage } from "./memory-image.js";
import { bundleBuiltin, bundleKernel, createManifest, listBuiltins } from "./resources.js";

const [interpreterPath, transpilerPath] = process.argv.slice(2);
const outputDirectory = join(import.meta.dirname, "../dist");

const { module, memory } = extractMemoryImage(readFileSync(interpreterPath));
/** @type {Map<string, string | Uint8Array>} */
const files = new Map();
files.set("interpreter.wasm", module).set("interpreter.memory", memory).set("transpiler.wasm", readFileSync(transpilerPath));
files.set("resources/manifest", await createManifest());

const bundles = new Map([["kernel", await bundleKernel()]]);
for (const [name, path] of listBuiltins()) bundles.set(name, await bundleBuiltin(path));
for (const [name, { code }] of bundles) files.set(`resources/${name}`, code);
for await (const [name, text] of generateIntlResources()) files.set(`resources/${name}`, text);

rmSync(outputDirectory, { recursive: true, force: true });
const hash = createHash("sha256");
for (const [name, contents] of files) {
  const path = join(outputDirectory, `${name}.zst`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, zstdCompressSync(contents, { params: { [constants.ZSTD_c_compressionLevel]: 19 } }));
  hash.update(name).update(contents);
}
writeFileSync(join(outputDirectory, "version"), hash.digest("hex"));
writeFileSync(join(outputDirectory, "LICENSES.txt"), formatLicenses([...bundles.values()].flatMap(({ inputs }) => inputs)));
