// Buffer, events, streams, util and the smaller Node.js modules.

import assert from "node:assert";
import strictAssert from "node:assert/strict";
import { isAscii, isUtf8 } from "node:buffer";
import { Console } from "node:console";
import diagnostics from "node:diagnostics_channel";
import EventEmitter, { errorMonitor, on, once } from "node:events";
import { createRequire, isBuiltin } from "node:module";
import { constants as osConstants, EOL } from "node:os";
import path from "node:path";
import querystring from "node:querystring";
import Stream, { Duplex, PassThrough, Readable, Transform, Writable } from "node:stream";
import consumers from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { StringDecoder } from "node:string_decoder";
import timers from "node:timers/promises";
import url from "node:url";
import util from "node:util";

const ENCODINGS = ["utf8", "UTF-8", "utf16le", "latin1", "ascii", "base64", "base64url", "hex"];
const TEXT = "\ufeffaé€😀\ud800z";

async function getErrorCode(action) {
  try {
    await action();
    return "no error";
  } catch (error) {
    return error.code ?? error.message;
  }
}

const getErrorCodes = (...actions) => Promise.all(actions.map(getErrorCode));

const cases = {
  "Buffer encodes": () =>
    ENCODINGS.slice(0, 5).map((encoding) => [TEXT, "é".repeat(40)].map((text) => Buffer.from(text, encoding).toHex())),
  "Buffer decodes": () => ENCODINGS.map((encoding) => Buffer.from("00efbbbf41fbff81e282c3a9", "hex").subarray(1).toString(encoding)),
  "Buffer keeps a byte order mark": () => Buffer.from("\ufeffa").toString().length,
  "Buffer accepts malformed base64": () =>
    ["YQ", "Y Q\n==", "-_+/", "YW*Jj", "YWJjZ", "YQ=", "=", "YQ==YQ==", "YR"].map((text) => Buffer.from(text, "base64").toHex()),
  "Buffer accepts malformed hex": () => ["abc", "abzz12", "a", "ABcd"].map((text) => Buffer.from(text, "hex").toHex()),
  "Buffer.byteLength": () => [Buffer.byteLength(TEXT), Buffer.byteLength("YQ==", "base64"), Buffer.byteLength(new Uint16Array(3))],
  "Buffer.from values": () =>
    [[257, -1], new Uint16Array([258]), new Uint8Array([1]).buffer, { type: "Buffer", data: [3] }, new String("a")].map((value) =>
      Buffer.from(value),
    ),
  "Buffer writes whole characters": () => ["utf8", "utf16le", "latin1"].map((encoding) => Buffer.alloc(6).write("a€€", 1, encoding)),
  "Buffer ranges": () =>
    [
      [1, 3],
      [-1, 2],
      [2, 100],
      [3, 1],
      [null, 2],
      [1, -1],
    ].map((range) => Buffer.from("abcd").toString("utf8", ...range)),
  "Buffer views share memory"() {
    const buffer = Buffer.from("abcd");
    buffer.slice(-3, -1).fill(120);
    const target = new Uint8Array(2);
    return [
      String(buffer),
      buffer.copy(target, 0, 2),
      [...target],
      Buffer.isBuffer(buffer.map((byte) => byte)),
      buffer.equals(new Uint8Array(buffer)),
    ];
  },
  "Buffer searches"() {
    const buffer = Buffer.from("abcabd");
    const indexes = ["abd", "", "x", new Uint8Array([98]), 99].flatMap((value) => [
      buffer.indexOf(value),
      buffer.indexOf(value, -3),
      buffer.lastIndexOf(value),
    ]);
    return [indexes, buffer.includes("6264", "hex")];
  },
  "Buffer fills": () => [
    Buffer.alloc(5, "é"),
    Buffer.alloc(3, "-w", "base64url"),
    Buffer.alloc(3, new Uint8Array([1, 2])),
    Buffer.alloc(2, 1).fill(""),
  ],
  "Buffer numbers": () => [Buffer.from("ff00000000000001", "hex").readBigInt64BE().toString(), Buffer.from([0, 0, 128, 63]).readFloatLE()],
  "Buffer validates text": () => [
    isUtf8(Buffer.from("é")),
    isUtf8(Buffer.from([0xff])),
    isAscii(Buffer.from("é")),
    isAscii(Buffer.from("e")),
  ],
  "Buffer errors": () =>
    getErrorCodes(
      () => Buffer.from("a", "x"),
      () => Buffer.from(1),
      () => Buffer.alloc(1).write("a", 2),
    ),
  "StringDecoder joins characters": () =>
    ENCODINGS.map((encoding) => {
      const decoder = new StringDecoder(encoding);
      return [...Buffer.from("a€😀??")].map((byte) => decoder.write(new Uint8Array([byte]))).concat(decoder.end()).map(escape).join("");
    }),
  async events() {
    function Legacy() {
      EventEmitter.call(this);
    }
    util.inherits(Legacy, EventEmitter);
    const emitter = new Legacy();
    const values = [];
    const [first, all] = [once(emitter, "data"), on(emitter, "data", { close: ["end"] })];
    emitter.on(errorMonitor, (error) => values.push(error.message));
    emitter.emit("data", 1, 2);
    emitter.emit("data", 3);
    emitter.emit("end");
    const failure = getErrorCode(() => once(emitter, "data"));
    emitter.emit("error", new Error("failed"));
    const abort = getErrorCode(() => once(emitter, "data", { signal: AbortSignal.abort() }));
    return [await first, await Array.fromAsync(all), await failure, await abort, values, emitter.listenerCount("data")];
  },
  async "stream pipeline"() {
    const output = new PassThrough();
    const transform = new Transform({ transform: (chunk, _, callback) => callback(null, String(chunk).toUpperCase()) });
    const [text] = await Promise.all([consumers.text(output), pipeline(Readable.from(["a", "b"]), transform, output)]);
    return [
      text,
      output instanceof Stream,
      output.readableHighWaterMark,
      await Readable.from([1, 2])
        .map((value) => value * 2)
        .toArray(),
    ];
  },
  "stream errors": () =>
    getErrorCodes(
      () => pipeline(Readable.from(["a"]), new Writable({ write: (_, __, callback) => callback(new Error("sink failed")) })),
      () => consumers.text(Readable.fromWeb(new ReadableStream({ pull: (controller) => controller.error(new Error("source failed")) }))),
      () =>
        consumers.text(
          Readable.toWeb(
            new Readable({
              read() {
                this.destroy(new Error("read failed"));
              },
            }),
          ),
        ),
    ),
  async "stream web adapters"() {
    const chunks = [];
    await pipeline(
      Readable.from(["a", "b"]),
      Duplex.fromWeb(new TransformStream()),
      Writable.fromWeb(new WritableStream({ write: (chunk) => void chunks.push(...chunk) })),
    );
    const output = Readable.toWeb(Readable.from([Buffer.from("[1,"), Buffer.from("2]")])).pipeThrough(Duplex.toWeb(new PassThrough()));
    return [chunks, await consumers.json(Readable.fromWeb(output))];
  },
  "util.inspect"() {
    class Point {
      x = 1n;
    }
    const cycle = { list: [1, , 3], map: new Map([["a", new Set([new Point()])]]), date: new Date(0), buffer: Buffer.from("a") }; // eslint-disable-line no-sparse-arrays
    cycle.self = cycle;
    return [cycle, Point, async function load() {}, new Uint8Array(2), Object.create(null), { a: { b: { c: { d: 1 } } } }, /a/g, -0].map(
      (value) => util.inspect(value),
    );
  },
  "util.format": () => util.format("%s %d %i %j %o %%", "a", 1.5, 2.5, { a: 1 }, [1], "extra", null),
  "util.types.isProxy": () => [new Proxy({}, {}), Object.create(new Proxy({}, {})), {}, null].map(util.types.isProxy),
  "util.types": () =>
    [
      new Date(),
      /a/,
      new Map(),
      new Float32Array(),
      new ArrayBuffer(),
      Object(1),
      new TypeError(),
      Promise.resolve(),
      async () => {},
      Object.create(Map.prototype),
    ].map((value) =>
      Object.keys(util.types)
        .filter((name) => util.types[name](value))
        .sort(),
    ),
  "util.isDeepStrictEqual": () =>
    [
      [{ a: [1] }, { a: [1] }],
      [1, "1"],
      [new Set([{}]), new Set([{}])],
      [new Date(0), new Date(1)],
      [Buffer.from("a"), Buffer.from("b")],
      [[new URL("http://a/")], [new URL("http://b/")]],
      [[new URL("http://a/")], [new URL("http://a/")]],
      [new Set([new URL("http://a/")]), new Set([new URL("http://b/")])],
      [new Error("a", { cause: 1 }), new Error("a", { cause: 2 })],
    ].map((pair) => util.isDeepStrictEqual(...pair)),
  "util.promisify": async () => [
    await util.promisify(util.callbackify(async (value) => value + 1))(1),
    await util.promisify(setTimeout)(1, "value"),
    await getErrorCode(util.promisify(util.callbackify(() => Promise.reject(null)))),
  ],
  assert: () =>
    getErrorCodes(
      () => assert(false),
      () => assert.equal(1, "1"),
      () => strictAssert.equal(1, "1"),
      () => assert.deepStrictEqual({ a: 1 }, { a: 2 }),
      () => assert.throws(() => JSON.parse("{"), SyntaxError),
      () => assert.rejects(async () => {}),
      () => assert.match("a", /b/),
    ),
  path: () => [
    path.join("a", "../..", "b\\c/"),
    path.resolve("/a", "./b"),
    path.parse("/a/b.tar.gz"),
    path.format({ name: "a", ext: "b" }),
    path.posix.relative("/a/b", "/a/c"),
  ],
  url: () => [
    Object.entries(url.parse("https://u:p@Example.com:8/a b?x=1&x=2#h", true)).sort(([left], [right]) => (left < right ? -1 : 1)),
    url.resolve("http://a/b/c", "../d"),
    url.format({ protocol: "https", host: "a", query: { b: "c d" } }),
    url.format(new URL("https://u:p@a/b?c#d"), { fragment: false, auth: false }),
    url.fileURLToPath("file:///a%20b"),
    url.pathToFileURL("/a b#?%").href,
    url.domainToASCII("ESPAÑOL.com"),
    url.domainToUnicode("xn--espaol-zwa.com"),
  ],
  querystring: () => [querystring.parse("a=1&a=%E2%82%AC&b=+%zz&c"), querystring.stringify({ a: [1, "€ "], b: null })],
  timers: async () => [
    await timers.setTimeout(1, "a"),
    await timers.setImmediate("b"),
    await getErrorCode(() => timers.setTimeout(1e4, 0, { signal: AbortSignal.timeout(1) })),
  ],
  console() {
    let output = "";
    const logger = new Console(new Writable({ write: (chunk, _, callback) => callback(void (output += chunk)) }));
    logger.log("100%% plain");
    logger.group("%s:", "group", { a: 1 });
    logger.error("a\nb");
    logger.groupEnd();
    logger.count();
    logger.assert(false, "reason");
    logger.table([{ a: 1, b: "x" }, { a: 22 }, 3]);
    logger.log();
    return output;
  },
  async process() {
    const order = [];
    process.env.TEST_VARIABLE = 1;
    const variables = [
      process.env.TEST_VARIABLE,
      { ...process.env }.TEST_VARIABLE,
      delete process.env.TEST_VARIABLE,
      "TEST_VARIABLE" in process.env,
    ];
    process.once("custom", (value) => order.push(value)).emit("custom", "event");
    setTimeout(() => order.push("timer"));
    process.nextTick((value) => order.push(value), "tick");
    await timers.setTimeout(5);
    return [
      variables,
      order,
      process.hrtime(process.hrtime())[0],
      typeof process.hrtime.bigint(),
      process.getBuiltinModule("missing") ?? null,
    ];
  },
  diagnostics_channel() {
    const messages = [];
    diagnostics.subscribe("tracing:test:end", (message, name) => messages.push([message.result, name]));
    const channel = diagnostics.tracingChannel("test");
    return [channel.traceSync(() => 1, {}), channel.hasSubscribers, diagnostics.channel("other").hasSubscribers, messages];
  },
  module: () => [createRequire("/")("path") === path, isBuiltin("node:fs"), isBuiltin("left-pad"), EOL],
  "values that packages read when they load": () => [osConstants.errno.EBADF, osConstants.signals.SIGTERM, typeof process.umask()],
};

export default async function runCases() {
  const results = {};
  for (const [name, runCase] of Object.entries(cases)) results[name] = await runCase();
  return results;
}
