/**
 * Runs a handler without a host.
 *
 *     import { Test } from "wasmill/testing";
 *
 *     assert.equal(await new Test({ tenant: "acme" }).run(hello, { name: "Ada" }), "Hello, Ada!");
 *
 * Each further `run` of one `Test` is the job's next attempt, which loads the saved steps.
 *
 * JavaScript cannot stop a function as the host does, so here `job.sleep` throws. From then on every call to
 * wasmill or `fetch` throws too, and `run` rejects with the `Snooze`, regardless of any `catch` block.
 */

import { extendFetch } from "./fetch.ts";
import { type Host, setHost } from "./host.ts";
import { Job } from "./job.ts";
import { parseJson } from "./json.ts";
import { Snooze, toJson } from "./stop.ts";

export interface TestOptions {
  id?: number;
  attempt?: number;
  tenant?: string;
  meta?: unknown;
  config?: Record<string, unknown>;
  secrets?: Record<string, string>;
  /** The local path of each granted directory. */
  folders?: Record<string, string>;
  /** The results of the job's parents. */
  parents?: unknown[];
  /** Returns the response to each request. */
  fetch?: (request: Request) => Response | Promise<Response>;
  /** Returns the rows of a statement. Each write reports one affected row. */
  sql?: (statement: string, parameters: Record<string, unknown>) => unknown[];
}

type NamedValue = [name: string, value: unknown];

function throwError(message: string): never {
  throw new Error(message);
}

/** The host decodes more content codings than these, and also stacked codings. */
function decompressResponse(response: Response): Response {
  const coding = response.headers.get("content-encoding")?.toLowerCase();
  if (!response.body || (coding !== "gzip" && coding !== "deflate")) return response;
  const decoded = new Response(response.body.pipeThrough(new DecompressionStream(coding)), response);
  for (const name of ["content-encoding", "content-length"]) decoded.headers.delete(name);
  return decoded;
}

/** A fake job that records its handler's effects. */
export class Test {
  /** The HTTP requests of all attempts. */
  readonly requests: Request[] = [];
  /** The kind and args of each child that the last attempt committed. */
  children: NamedValue[] = [];
  /** The statement name and parameters of each write that the last attempt committed. */
  writes: NamedValue[] = [];
  progress: [done: number, total?: number] | undefined;
  readonly #options: TestOptions;
  readonly #steps = new Map<string, string[]>();
  #attempt: number;

  constructor(options: TestOptions = {}) {
    this.#options = options;
    this.#attempt = options.attempt ?? 1;
  }

  /** Runs one attempt, and returns its result after a JSON round trip. */
  async run<Args>(handler: (job: Job<Args>) => unknown, args: Args): Promise<unknown> {
    const [children, writes, realFetch] = [[] as NamedValue[], [] as NamedValue[], globalThis.fetch];
    [this.children, this.writes] = [[], []];
    let suspension: Snooze | undefined;
    const throwIfSuspended = (): void => {
      if (suspension) throw suspension;
    };
    const suspend = (ms: bigint): never => {
      suspension = new Snooze(Number(ms));
      setHost(new Proxy({} as Host, { get: throwIfSuspended }));
      throw suspension;
    };
    setHost(this.#createHost(children, writes, suspend));
    globalThis.fetch = extendFetch(async (input, init) => {
      throwIfSuspended();
      const request = new Request(input, { duplex: "half", ...init } as RequestInit);
      this.requests.push(request.clone());
      const response = this.#options.fetch?.(request) ?? throwError(`this Test has no \`fetch\` fake for ${request.url}`);
      return decompressResponse(await response);
    });
    try {
      const value = await Promise.try(handler, new Job<Args>(parseJson(toJson(args, "args")))).finally(throwIfSuspended);
      const result = toJson(value, "the result");
      [this.children, this.writes] = [children, writes];
      return parseJson(result);
    } finally {
      globalThis.fetch = realFetch;
      setHost(undefined);
      this.#attempt++;
    }
  }

  #createHost(children: NamedValue[], writes: NamedValue[], suspend: (ms: bigint) => never): Host {
    const { id = 1, tenant, meta, config = {}, secrets = {}, folders = {}, parents = [], sql } = this.#options;
    const [completedStepCounts, cursors] = [new Map<string, number>(), [] as string[][]];
    let openStep: string | undefined;
    const assertNoOpenStep = (action: string) => openStep === undefined || throwError(`${action} cannot be inside a step`);
    const callSqlFake = (statement: string, parameters: string) =>
      sql?.(statement, parseJson(parameters)) ?? throwError(`this Test has no \`sql\` fake for ${statement}`);
    const steps: Host["steps"] = {
      begin: (name) => {
        assertNoOpenStep("another step");
        const saved = this.#steps.get(name)?.[completedStepCounts.get(name) ?? 0];
        if (saved === undefined) openStep = name;
        else completedStepCounts.set(name, (completedStepCounts.get(name) ?? 0) + 1);
        return saved;
      },
      finish: (value) => {
        if (openStep !== undefined && value !== undefined) {
          const saved = this.#steps.get(openStep) ?? [];
          this.#steps.set(openStep, saved);
          completedStepCounts.set(openStep, saved.push(value));
        }
        openStep = undefined;
      },
      sleep: (name, ms) => {
        const hasElapsed = steps.begin(name) !== undefined;
        steps.finish("0");
        return hasElapsed || ms === 0n ? 0n : suspend(ms);
      },
      progress: (count, total) => {
        this.progress = total === undefined ? [Number(count)] : [Number(count), Number(total)];
      },
    };
    const toParent = (result: unknown, index: number) => ({ id: BigInt(index + 1), state: "succeeded", output: JSON.stringify(result) });
    return {
      steps,
      context: {
        id: () => BigInt(id),
        attempt: () => this.#attempt,
        tenant: () => tenant,
        deadline: () => BigInt(Date.now() + 300_000),
        idempotencyKey: () => `test-${id}`,
        meta: () => JSON.stringify(meta),
      },
      parents: { page: (after) => parents.map(toParent).slice(Number(after)) },
      children: {
        spawn: (kind, args) => {
          assertNoOpenStep("a child job");
          return children.push([kind, parseJson(args)]) - 1;
        },
      },
      config: { get: () => JSON.stringify(config) },
      files: { folder: (name) => folders[name] ?? throwError(`this Test has no directory ${name} in \`folders\``) },
      secrets: { get: (name) => secrets[name] ?? throwError(`this Test has no secret ${name}`) },
      sql: {
        execute: (statement, items) => {
          assertNoOpenStep("an SQL write");
          items.forEach((item) => callSqlFake(statement, item));
          writes.push(...items.map((item): NamedValue => [statement, parseJson(item)]));
          return BigInt(items.length);
        },
        query: (statement, parameters) => cursors.push(callSqlFake(statement, parameters).map((row) => JSON.stringify(row))) - 1,
        fetch: (cursor) => cursors[cursor].splice(0),
        close: () => {},
      },
    };
  }
}
