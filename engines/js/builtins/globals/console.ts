/** An attempt's log has no levels, so all the methods write to it alike. */

import type util from "node:util";
import { requireBuiltin, writeLog } from "../../kernel/api.ts";
import { formatTable } from "./console/table.ts";

type Output = { write(text: string): unknown };

const loadUtil = () => requireBuiltin<typeof util>("node:util");

function formatValues(values: unknown[]): string {
  return values.length === 1 && typeof values[0] === "string" ? values[0] : loadUtil().format(...values);
}

function createMethods(stdout: Output, stderr: Output) {
  const counts = new Map<string, number>();
  const startTimes = new Map<string, number>();
  let indentation = "";
  const writeLine = (output: Output, text: string) => void output.write(`${indentation ? text.replace(/^/gm, indentation) : text}\n`);
  const log = (...values: unknown[]) => writeLine(stdout, formatValues(values));
  const error = (...values: unknown[]) => writeLine(stderr, formatValues(values));
  const group = (...values: unknown[]) => {
    if (values.length) log(...values);
    indentation += "  ";
  };
  const timeLog = (label = "default", ...values: unknown[]) => {
    const startTime = startTimes.get(label);
    if (startTime === undefined) error(`Warning: No such label '${label}' for console.time()`);
    else log("%s: %sms", label, (performance.now() - startTime).toFixed(3), ...values);
  };
  return {
    log,
    info: log,
    debug: log,
    dirxml: log,
    error,
    warn: error,
    group,
    groupCollapsed: group,
    groupEnd: () => void (indentation = indentation.slice(2)),
    dir: (value: unknown, options?: object) => log(loadUtil().inspect(value, { customInspect: false, ...options })),
    table: (data: unknown, columns?: string[]) =>
      log(typeof data === "object" && data ? formatTable(loadUtil().inspect, data, columns) : data),
    trace: (...values: unknown[]) =>
      error(`Trace${values.length ? `: ${formatValues(values)}` : ""}${new Error().stack?.replace(/^.*/, "")}`),
    assert(condition: unknown, ...values: unknown[]) {
      if (!condition) error(`Assertion failed${values.length ? `: ${formatValues(values)}` : ""}`);
    },
    count: (label = "default") => log(`${label}: ${counts.set(label, (counts.get(label) ?? 0) + 1).get(label)}`),
    countReset: (label = "default") => void counts.delete(label),
    time: (label = "default") => void startTimes.set(label, performance.now()),
    timeLog,
    timeEnd: (label = "default") => void (timeLog(label), startTimes.delete(label)),
    // Node.js also clears nothing unless the output is a terminal.
    clear() {},
  };
}

class Console {
  constructor(options: Output | { stdout: Output; stderr?: Output }, errorOutput?: Output) {
    const { stdout, stderr } = "write" in options ? { stdout: options, stderr: errorOutput } : options;
    Object.assign(this, createMethods(stdout, stderr ?? stdout));
  }
}

export const console = Object.assign(new Console({ write: writeLog }), { Console });

export function preload(): void {
  loadUtil();
}
