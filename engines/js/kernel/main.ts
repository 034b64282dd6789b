/** The functions that the interpreter calls. */

// First, because other modules keep references to the functions that it replaces.
import { mayLoseDigits, stringifyOther, tryReportResult } from "./json.ts";
import { setHost, toU64 } from "../../../sdk/js/src/host.ts";
import * as sdk from "../../../sdk/js/src/index.ts";
import { parseJson, setDigitTest } from "../../../sdk/js/src/json.ts";
import { toJson } from "../../../sdk/js/src/stop.ts";
import * as api from "./api.ts";
import { defineGlobal, defineLazyGlobals, preloadBuiltins, registerModule } from "./builtins.ts";
import { type Environment, setEnvironment } from "./environment.ts";
import { awaitValue, discardPendingWork } from "./event-loop.ts";
import { callHost, getRandomBytes, setTakingSnapshot } from "./host.ts";
import { installLocaleMethods } from "./locale-methods.ts";
import { native } from "./native.ts";
import { sdkHost } from "./sdk-host.ts";
import { formatError, installStackFormatter } from "./stack.ts";
import { pauseTimers, timerGlobals } from "./timers.ts";

export { createModuleSource } from "./builtins.ts";
export { trackRejection } from "./event-loop.ts";

interface ScriptSettings {
  file_name: string;
  environment: Environment;
}

type Handler = (job: sdk.Job) => unknown;

const ZOD_CONFIG = "__zod_globalConfig";

let evaluateModule: ReturnType<typeof native.compileModule>;
let handler: Handler | undefined;
let resumeTimers: (() => void) | undefined;
let isRandomSeeded = false;

/** QuickJS seeds its own generator before the snapshot, so it would repeat its values in every job. */
function random(): number {
  if (!isRandomSeeded) native.seedRandom(getRandomBytes(8));
  isRandomSeeded = true;
  return native.generateRandom();
}

function installGlobals(): void {
  defineLazyGlobals();
  for (const [name, value] of Object.entries({ ...timerGlobals, global: globalThis, self: globalThis })) defineGlobal(name, value);
  Math.random = random;
  installLocaleMethods();
}

/** QuickJS creates each built-in function when it is first read, which would otherwise be in every job. */
function instantiateIntrinsics(): void {
  const constructors = [Object, Function, Array, String, Number, RegExp, Promise, Map, Set, Date, Error];
  for (const owner of [JSON, Math, Reflect, ...constructors, ...constructors.map(({ prototype }) => prototype)]) {
    Object.getOwnPropertyDescriptors(owner);
  }
}

function loadHandler(): Handler {
  const [completion, namespace] = evaluateModule();
  awaitValue(completion);
  if (typeof namespace.default !== "function") {
    throw new TypeError("the default export must be the handler. Write `export default function handle(job) { … }`");
  }
  return namespace.default as Handler;
}

function reportError(error: unknown): void {
  if (error instanceof sdk.Snooze) return callHost({ snooze: Number(toU64(error.ms)) });
  if (error instanceof sdk.Fail) return callHost({ fail: String(error.message) });
  if (!(error instanceof sdk.Retry)) return callHost({ retry: { message: formatError(error) } });
  callHost({ retry: { message: String(error.message), delay_ms: error.afterMs === undefined ? null : Number(toU64(error.afterMs)) } });
}

export function prepare(settings: ScriptSettings, code: string): void {
  try {
    setTakingSnapshot(true);
    setHost(sdkHost);
    setDigitTest(mayLoseDigits);
    setEnvironment(settings.environment);
    registerModule("kernel", api);
    registerModule("wasmill", { ...sdk });
    installGlobals();
    instantiateIntrinsics();
    installStackFormatter(settings.file_name);
    // zod compiles each schema's parser when it is first used, which would be in every job, and gains little here.
    if (code.includes(ZOD_CONFIG)) defineGlobal(ZOD_CONFIG, { jitless: true });
    evaluateModule = native.compileModule(settings.file_name, code);
    preloadBuiltins(code);
    setTakingSnapshot(false);
    callHost("succeed");
  } catch (error) {
    reportError(error);
  }
}

export function evaluate(): void {
  try {
    setTakingSnapshot(true);
    handler = loadHandler();
    resumeTimers = pauseTimers();
    setTakingSnapshot(false);
    callHost("succeed");
  } catch (error) {
    reportError(error);
  }
}

/** The interpreter passes either the parsed `args`, or their JSON text. */
export function run(args: unknown, argsJson?: string): void {
  try {
    if (resumeTimers) resumeTimers = void resumeTimers();
    handler ??= loadHandler();
    const result = awaitValue(handler(new sdk.Job(argsJson === undefined ? args : parseJson(argsJson))));
    if (!tryReportResult(result, stringifyOther)) callHost("succeed", toJson(result, "the result"));
  } catch (error) {
    reportError(error);
  }
  discardPendingWork();
}
