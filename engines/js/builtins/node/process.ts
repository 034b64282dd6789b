/** Nearly every bundle mentions `process`, so this file loads no other builtin until it is needed. */

import type { EventEmitter } from "node:events";
import { listVariableNames, nodeModuleNames, readVariable, requireBuiltin, writeLog } from "../../kernel/api.ts";
import { createUnsupportedError, validateFunction } from "./shared/errors.ts";

type Callback = (...parameters: unknown[]) => void;

const EVENT_METHOD_NAMES = [
  ...["on", "once", "off", "emit", "addListener", "prependListener", "prependOnceListener", "removeListener", "removeAllListeners"],
  ...["listeners", "rawListeners", "listenerCount", "eventNames", "setMaxListeners", "getMaxListeners"],
];

const eventMethods = Object.fromEntries(
  EVENT_METHOD_NAMES.map((name) => [
    name,
    function (this: unknown, ...parameters: unknown[]) {
      return Reflect.get(requireBuiltin<typeof EventEmitter>("node:events").prototype, name).apply(this ?? process, parameters);
    },
  ]),
);

const variables = { NODE_ENV: "production" };
// With a getter, a secret is only read on access.
for (const name of listVariableNames()) {
  Object.defineProperty(variables, name, { configurable: true, enumerable: true, get: () => readVariable(name) });
}

const env = new Proxy(variables, {
  set: (target, name, value) =>
    Reflect.defineProperty(target, name, { configurable: true, enumerable: true, writable: true, value: String(value) }),
});

let ticks: [Callback, unknown[]][] = [];

function runTicks(): void {
  try {
    for (const [callback, parameters] of ticks) callback(...parameters);
  } finally {
    ticks = [];
  }
}

/** One microtask runs all the callbacks, including those that they add. */
function nextTick(callback: Callback, ...parameters: unknown[]): void {
  validateFunction("callback", callback);
  if (ticks.push([callback, parameters]) === 1) queueMicrotask(runTicks);
}

function createLogStream(fd: number) {
  const write = (chunk: string | Uint8Array, encoding?: BufferEncoding | Callback, callback?: Callback) => {
    writeLog(typeof chunk === "string" && typeof encoding === "string" ? Buffer.from(chunk, encoding) : chunk);
    const onWritten = typeof encoding === "function" ? encoding : callback;
    if (onWritten) nextTick(onWritten);
    return true;
  };
  return { __proto__: eventMethods, fd, writable: true, write };
}

function hrtime([startSeconds, startNanoseconds] = [0, 0]): [number, number] {
  const elapsed = Math.round(performance.now() * 1e6) - startSeconds * 1e9 - startNanoseconds;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}
hrtime.bigint = () => BigInt(Math.round(performance.now() * 1e6));

function emitWarning(warning: string | Error, options?: string | { type?: string; code?: string }, codeParameter?: unknown): void {
  const { type = "Warning", code = codeParameter } =
    typeof options === "object" ? options : { type: typeof options === "string" ? options : undefined };
  const error =
    typeof warning === "string" ? Object.assign(new Error(warning), { name: type }, typeof code === "string" && { code }) : warning;
  writeLog(`${"code" in error ? `[${error.code}] ` : ""}${error.name}: ${error.message}\n`);
  if ("_events" in process) nextTick(() => eventMethods.emit.call(process, "warning", error));
}

const process: object = {
  ...eventMethods,
  env,
  nextTick,
  hrtime,
  emitWarning,
  stdout: createLogStream(1),
  stderr: createLogStream(2),
  title: "wasmill",
  argv: [],
  execArgv: [],
  pid: 1,
  platform: "linux",
  arch: "wasm32",
  // The Node.js builds of packages compare these to enable features.
  version: "v26.0.0",
  versions: { node: "26.0.0" },
  cwd: () => "/",
  // It matches the modes that `fs.stat` reports.
  umask(mask?: unknown) {
    if (mask !== undefined) throw createUnsupportedError("process.umask with a mask");
    return 0o022;
  },
  uptime: () => performance.now() / 1000,
  getBuiltinModule: (name: string) => (nodeModuleNames.includes(name.replace(/^node:/, "")) ? requireBuiltin(name) : undefined),
  exit() {
    throw createUnsupportedError("process.exit");
  },
};

export default process;
