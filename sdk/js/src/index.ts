/**
 * Write a wasmill job handler as a single function, which may be async.
 *
 *     export default function hello(job: Job<{ name: string }>) {
 *       return `Hello, ${job.args.name}!`;
 *     }
 *
 * An exception retries the job. Throw `Fail`, `Retry` or `Snooze` for a different outcome. `console`
 * writes to the attempt's log, and `fetch` can connect to the origins under `[http]`.
 */

import { getHost } from "./host.ts";
import { parseJson } from "./json.ts";

export { type Child, type ChildOptions, Job, type Parent } from "./job.ts";
export { Decimal } from "./json.ts";
export * as sql from "./sql.ts";
export { Fail, Retry, Snooze } from "./stop.ts";

/** Returns the `[config]` table of the plugin's .toml. */
export function config<Config = Record<string, unknown>>(): Config {
  return parseJson(getHost().config.get());
}

/** Returns the path of the directory `[files.NAME]`, for use with `node:fs`. */
export function folder(name: string): string {
  return getHost().files.folder(name);
}

/** Returns the value of `name` under `[secrets]`. The host redacts it in the attempt's log, error and result. */
export function secret(name: string): string {
  return getHost().secrets.get(name);
}
