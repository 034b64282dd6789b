// `node:fs` and `node:fs/promises`. Each case gets its own directory.

import constants from "node:constants";
import { once } from "node:events";
import fs from "node:fs";
import fsPromises from "node:fs/promises";
import { Readable } from "node:stream";
import consumers from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

const LARGE = Buffer.from("0123456789".repeat(20_000));

async function describeError(action) {
  try {
    await action();
    return "no error";
  } catch ({ code, errno, syscall, path, dest, message }) {
    return code.startsWith("ERR_") ? code : { code, errno, syscall, path, dest, message };
  }
}

const cases = {
  "whole files"(directory) {
    const path = `${directory}/é.txt`;
    fs.writeFileSync(path, "long content");
    fs.writeFileSync(path, "6869", "hex");
    fs.appendFileSync(pathToFileURL(path), new Uint16Array([0x2121]));
    fs.copyFileSync(path, path);
    fs.copyFileSync(path, `${directory}/copy`);
    fs.truncateSync(`${directory}/copy`, 3);
    fs.renameSync(`${directory}/copy`, `${directory}/renamed`);
    return [fs.readFileSync(Buffer.from(path), "utf8"), fs.readFileSync(`${directory}/./renamed`), fs.existsSync(`${directory}/copy`)];
  },
  async "real paths"(directory) {
    fs.mkdirSync(`${directory}/é`);
    return [
      fs.realpathSync(`${directory}/é/../é/`),
      await fsPromises.realpath(pathToFileURL(`${directory}/é`)),
      Buffer.isBuffer(await promisify(fs.realpath)(directory, "buffer")),
      await describeError(() => fs.realpathSync(`${directory}/missing`)),
    ];
  },
  "node:constants": () => [constants.O_CREAT, constants.S_IFMT, constants.R_OK],
  async "large files"(directory) {
    await fsPromises.writeFile(`${directory}/a`, Readable.from([LARGE, "end"]));
    await fsPromises.copyFile(`${directory}/a`, `${directory}/b`);
    const stats = await fsPromises.stat(`${directory}/b`);
    return [
      (await fsPromises.readFile(`${directory}/b`, "latin1")) === `${LARGE}end`,
      stats.size,
      stats.isFile(),
      stats.isFIFO(),
      stats.mtime.getFullYear() > 2000,
    ];
  },
  async descriptors(directory) {
    const fd = await promisify(fs.open)(`${directory}/a`, "w+");
    const lengths = [fs.writeSync(fd, "abcdef"), fs.writeSync(fd, "X", 1), fs.writeSync(fd, Buffer.from("123"), 1, 1)];
    const result = await promisify(fs.read)(fd, Buffer.alloc(9), 1, 8, 0);
    lengths.push(fs.readSync(fd, Buffer.alloc(1)), fs.fstatSync(fd).size);
    await promisify(fs.close)(fd);
    return [lengths, result, await describeError(() => fs.fstatSync(fd))];
  },
  async FileHandle(directory) {
    await fsPromises.writeFile(`${directory}/a`, "abc");
    const handle = await fsPromises.open(`${directory}/a`, "a+");
    const first = await handle.read({ buffer: Buffer.alloc(2) });
    await handle.write("def");
    await handle.truncate(5);
    await handle.sync();
    const results = [first, (await handle.stat()).size, await consumers.text(handle.createReadStream({ start: 1 }))];
    await handle.close();
    return [results, handle.fd];
  },
  async directories(directory) {
    const created = [fs.mkdirSync(`${directory}/a/b/c`, { recursive: true }), fs.mkdirSync(`${directory}/a`, { recursive: true })];
    await promisify(fs.writeFile)(`${directory}/a/z`, "");
    const entries = fs
      .readdirSync(directory, { recursive: true, withFileTypes: true })
      .map((entry) => [entry.parentPath, entry.name, entry.isDirectory()]);
    const names = [fs.readdirSync(`${directory}/a`), (await fsPromises.readdir(directory, { recursive: true })).sort()];
    await fsPromises.rm(`${directory}/a`, { recursive: true });
    await fsPromises.rm(`${directory}/a`, { force: true });
    return [created, entries.sort(), names, fs.readdirSync(directory), fs.statSync(`${directory}/a`, { throwIfNoEntry: false })];
  },
  async streams(directory) {
    const output = fs.createWriteStream(`${directory}/a`);
    await pipeline(Readable.from([LARGE, "é"]), output);
    const appender = fs.createWriteStream(`${directory}/a`, { flags: "a" });
    await once(appender, "open");
    await once(appender.end("!"), "close");
    const lengths = (await fs.createReadStream(`${directory}/a`).toArray()).map((chunk) => chunk.length);
    const range = await fs
      .createReadStream(`${directory}/a`, { start: 199_999, end: 200_001, encoding: "utf8", highWaterMark: 2 })
      .toArray();
    return [output.bytesWritten, lengths, range];
  },
  errors(directory) {
    const [file, missing] = [`${directory}/file`, `${directory}/missing/child`];
    fs.writeFileSync(file, "");
    const actions = [
      () => fs.readFileSync(missing),
      () => fs.writeFileSync(file, "", { flag: "wx" }),
      () => fs.writeFileSync(file, {}),
      () => fs.mkdirSync(missing),
      () => fs.mkdirSync(file, { recursive: true }),
      () => fs.readdirSync(file),
      () => fs.rmdirSync(directory),
      () => fs.renameSync(missing, file),
      () => fs.copyFileSync(missing, file),
      () => fs.openSync(file, "z"),
      () => fs.statSync("a\0"),
      () => fsPromises.rm(directory),
      () => fsPromises.rm(missing),
      () => fsPromises.access(missing),
      () => promisify(fs.unlink)(missing),
      () => fs.createReadStream(missing).toArray(),
      () => pipeline(Readable.from(["a"]), fs.createWriteStream(missing)),
    ];
    return Promise.all(actions.map(describeError));
  },
};

export default async function runCases(job) {
  const results = {};
  for (const [name, runCase] of Object.entries(cases)) {
    const directory = await fsPromises.mkdtemp(`${job.args.directory}/case-`);
    results[name] = JSON.parse(JSON.stringify(await runCase(directory)).replaceAll(directory, ""));
  }
  return results;
}
