import { stringifyJson } from "./json.ts";

/** Retries the job, and counts toward `max_attempts`. Without `afterMs`, the host applies its backoff. */
export class Retry extends Error {
  readonly afterMs: number | undefined;

  constructor(message: string, options: { afterMs?: number } = {}) {
    super(message);
    this.afterMs = options.afterMs;
  }
}

/** Fails the job without a retry. */
export class Fail extends Error {}

/** Runs the job again after `ms` milliseconds, and does not count toward `max_attempts`. */
export class Snooze extends Error {
  readonly ms: number;

  constructor(ms: number) {
    super(`snoozed for ${ms} ms`);
    this.ms = ms;
  }
}

/** Throws `Fail`, with `description` in its message, if `value` is not serializable. `undefined` becomes null. */
export function toJson(value: unknown, description: string): string {
  try {
    return stringifyJson(value);
  } catch (error) {
    throw new Fail(`${description} is not JSON: ${error}`);
  }
}
