// Writes `dist`: node write-dist.js WORK_DIRECTORY INTERPRETER.wasm

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { constants, zstdCompress, zstdDecompressSync } from "node:zlib";
import { extractMemoryImage } from "../../js/tools/memory-image.js";
import { formatLicenses } from "./licenses.js";

/** Must equal `--initial-memory` in `../build`. */
const INITIAL_PAGE_COUNT = 128;
const [workDirectory, interpreterPath] = process.argv.slice(2);
const outputDirectory = join(import.meta.dirname, "../dist");

/**
 * Reuses the previous output if the contents are unchanged, because compression takes most of a rebuild's time.
 * @param {string} path
 * @param {Uint8Array} contents
 */
async function compressFile(path, contents) {
  const previous = existsSync(path) && readFileSync(path);
  if (previous && zstdDecompressSync(previous).equals(contents)) return previous;
  return promisify(zstdCompress)(contents, { params: { [constants.ZSTD_c_compressionLevel]: 19 } });
}

const { module, memory } = extractMemoryImage(readFileSync(interpreterPath), INITIAL_PAGE_COUNT);
/** @type {Map<string, Uint8Array>} */
const files = new Map();
files.set("interpreter.wasm", module).set("interpreter.memory", memory);
for (const name of readdirSync(join(workDirectory, "library/resources")).sort()) {
  files.set(`resources/${name}`, readFileSync(join(workDirectory, "library/resources", name)));
}

const hash = createHash("sha256");
/** @type {Map<string, string | Uint8Array | Promise<Uint8Array>>} */
const pendingOutputs = new Map();
for (const [name, contents] of files) {
  pendingOutputs.set(`${name}.zst`, compressFile(join(outputDirectory, `${name}.zst`), contents));
  hash.update(name).update(contents);
}
pendingOutputs.set("version", hash.digest("hex")).set("LICENSES.txt", formatLicenses(workDirectory));
pendingOutputs.set("provided-packages.txt", readFileSync(join(workDirectory, "library/provided-packages.txt")));
const outputs = await Promise.all(pendingOutputs.values());

rmSync(outputDirectory, { recursive: true, force: true });
mkdirSync(join(outputDirectory, "resources"), { recursive: true });
pendingOutputs.keys().forEach((name, index) => writeFileSync(join(outputDirectory, name), outputs[index]));
