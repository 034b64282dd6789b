// Accepts the actions of the Rust guest `capabilities`, and some that are specific to JavaScript.

import { readFile, writeFile } from "node:fs/promises";
import { type Child, config, Fail, folder, type Job, Retry, Snooze, secret, sql } from "wasmill";
import { z } from "zod";

type Action = Record<string, unknown>;
type Spawn = { kind: string; args: unknown; priority?: number; after?: number[] };
type Parameters = Record<string, unknown>;

let callCount = 0;
const { random: capturedRandom } = Math;

function throwRangeError(message: string): never {
  throw new RangeError(message, { cause: { notJson: 1n } });
}

function throwError(error: Error): never {
  throw error;
}

export default function capabilities(job: Job<Action[]>): Promise<unknown> {
  const children: Child[] = [];
  const runActions = async (script: Action[]) => {
    let lastResult: unknown;
    for (const [name, value] of script.flatMap(Object.entries)) lastResult = await actions[name](value as never);
    return lastResult;
  };
  const actions: Record<string, (value: never) => unknown> = {
    echo: (value: unknown) => value,
    context: () => ({ id: job.id, attempt: job.attempt, tenant: job.tenant, key: job.idempotencyKey, meta: job.meta }),
    count: () => ++callCount,
    random: async () => ({
      numbers: [String(Math.random()), String(capturedRandom()), crypto.randomUUID(), (await import("./token.ts")).token],
      now: Date.now() / 1000,
    }),
    log: (message: string) => console.log(message),
    crash: (message: string) => throwRangeError(message),
    fail: (message: string) => throwError(new Fail(message)),
    fail_attempts: (count: number) => (job.attempt <= count ? throwError(new Retry("not yet", { afterMs: 0 })) : null),
    snooze_once_ms: (ms: number) => (job.attempt === 1 ? throwError(new Snooze(ms)) : null),
    wait_ms: (ms: number) => new Promise((resolve) => setTimeout(resolve, ms)),
    allocate_mib: (mib: number) => new Uint8Array(mib << 20).fill(1).length,
    step: ([name, script]: [string, Action[]]) => job.step(name, () => runActions(script)),
    sleep: ([name, ms]: [string, number]) => job.sleep(name, ms),
    progress: ([done, total]: [number, number]) => job.progress(done, total),
    parents: () => [...job.parents()].map((parent) => [parent.state, parent.result]),
    spawn: ({ kind, args, priority, after = [] }: Spawn) =>
      void children.push(job.spawn(kind, args, { priority, after: after.map((index) => children[index]) })),
    config: () => config(),
    secret: (name: string) => {
      console.log("the secret is", secret(name));
      return [secret(name).length, secret(name)];
    },
    write: ([directory, name, text]: string[]) => writeFile(`${folder(directory)}/${name}`, text),
    read: ([directory, name]: string[]) => readFile(`${folder(directory)}/${name}`, "utf8"),
    http: async (request: RequestInit & { url: string }) => {
      const response = await fetch(request.url, request);
      return [response.status, await response.text()];
    },
    execute: ([name, items]: [string, Parameters[]]) => sql.executeMany(name, items),
    query: ([name, parameters]: [string, Parameters]) => [...sql.query(name, parameters)],
    catch: (action: Action) => runActions([action]).catch((error) => error.code),
    guard: async (script: Action[]) => {
      try {
        await runActions(script);
      } catch {
        console.log("caught");
      } finally {
        console.log("finalized");
      }
    },
    keep: async ([first, ...rest]: Action[]) => [await runActions([first]), await runActions(rest)][0],
    get_json: async (url: string) => (await fetch(url)).json(),
    double: (value: number) => value * 2,
    package: (name: string) => z.string().min(3).safeParse(name).error?.issues[0].code,
    forget_rejection: (message: string) => void (async () => throwRangeError(message))(),
    hang: () => new Promise(() => {}),
  };
  return runActions(job.args);
}
