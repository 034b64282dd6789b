// What the Node.js modules do differently from Node.js on purpose.

import assert from "node:assert";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import zlib from "node:zlib";

export default function runCases(job) {
  const cases = [
    () => assert.equal(process.versions.node, "26.0.0"),
    () => assert.throws(() => fs.readlinkSync(job.args.directory), /fs\.readlink is not supported/),
    () => assert.throws(() => new (createRequire("/")("node:worker_threads").Worker)("a.js"), /Worker is not supported/),
    () => assert.equal(process.env.NODE_ENV, "production"),
    () => assert.throws(() => process.exit(), /process\.exit is not supported/),
    () => assert.throws(() => process.umask(0), /process\.umask with a mask is not supported/),
    () => assert.throws(() => createRequire("/")("node:child_process"), { code: "MODULE_NOT_FOUND" }),
    () => assert.throws(() => new CompressionStream("brotli"), /Brotli compression is not supported/),
    () => assert.throws(() => fs.statSync(job.args.directory, { bigint: true }), /bigint is not supported/),
    () => assert.deepEqual([zlib.brotliCompressSync, fs.symlinkSync, path.win32], [undefined, undefined, undefined]),
  ];
  for (const runCase of cases) runCase();
  return cases.length;
}
