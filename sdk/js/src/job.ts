import { getHost, toU64 } from "./host.ts";
import { parseJson } from "./json.ts";
import { toJson } from "./stop.ts";

/** A job that this one was enqueued `after`. */
export interface Parent<Result = unknown> {
  id: number;
  state: "succeeded" | "failed" | "cancelled";
  result: Result | null;
}

/** A handle to a child that this attempt spawned, for use in `ChildOptions.after`. */
export type Child = number & { readonly brand: unique symbol };

export interface ChildOptions {
  /** Defaults to this job's priority, which is also the maximum. */
  priority?: number;
  delayMs?: number;
  orderKey?: string;
  limitKey?: string;
  /** The earlier children that must finish before this one runs. */
  after?: Child[];
  /** Runs the child even if one of `after` fails. */
  regardless?: boolean;
}

/** The job that a handler is running. */
export class Job<Args = unknown> {
  readonly args: Args;

  constructor(args: Args) {
    this.args = args;
  }

  /** The job's id, as `enqueue` returned it. */
  get id(): number {
    return Number(getHost().context.id());
  }

  /** The attempt number. It starts at 1, and includes attempts that were snoozed, released or lost. */
  get attempt(): number {
    return getHost().context.attempt();
  }

  /** The tenant that the job was enqueued for. */
  get tenant(): string | null {
    return getHost().context.tenant() ?? null;
  }

  /** The time at which this attempt times out. */
  get deadline(): Date {
    return new Date(Number(getHost().context.deadline()));
  }

  /** A key that is the same for every attempt. Pass it to services that deduplicate requests. */
  get idempotencyKey(): string {
    return getHost().context.idempotencyKey();
  }

  /** The `meta` that the job was enqueued with, or null. */
  get meta(): unknown {
    return parseJson(getHost().context.meta() ?? "null");
  }

  /**
   * Runs `work` and saves its value as JSON, or returns the value that an earlier attempt saved under `name`.
   * Steps cannot overlap, so await each one before starting the next.
   */
  async step<Value>(name: string, work: () => Value | Promise<Value>): Promise<Value> {
    let saved = getHost().steps.begin(name);
    if (saved === undefined) {
      try {
        saved = toJson(await work(), `step "${name}"`);
      } finally {
        getHost().steps.finish(saved);
      }
    }
    return parseJson(saved);
  }

  /**
   * Ends the attempt inside this call, so no `catch` or `finally` block runs. After `ms`, the handler
   * runs again from the start and this call returns, so put earlier side effects in steps.
   */
  sleep(name: string, ms: number): void {
    getHost().steps.sleep(name, toU64(ms));
  }

  /** Reports the job's progress. It does not block, so it may be called often. */
  progress(done: number, total?: number): void {
    getHost().steps.progress(toU64(done), total === undefined ? undefined : toU64(total));
  }

  /** Iterates over the job's parents in id order, and fetches them lazily. */
  *parents<Result = unknown>(): Generator<Parent<Result>> {
    for (let page = getHost().parents.page(0n); page.length; page = getHost().parents.page(page[page.length - 1].id)) {
      for (const { id, state, output } of page) {
        yield { id: Number(id), state: state as Parent["state"], result: parseJson(output ?? "null") };
      }
    }
  }

  /** Adds a job that is enqueued if this attempt succeeds. It requires `[children]` in the .toml. */
  spawn(kind: string, args: unknown, options: ChildOptions = {}): Child {
    const { delayMs, orderKey, limitKey, ...rest } = options;
    const hostOptions = { ...rest, delay_ms: delayMs && Number(toU64(delayMs)), order_key: orderKey, limit_key: limitKey };
    return getHost().children.spawn(kind, toJson(args, "a child's args"), JSON.stringify(hostOptions)) as Child;
  }
}
