import { createAbortError } from "./shared/errors.ts";

type Options = { signal?: AbortSignal };

function waitForTimeout<Value>(delayMs?: number, value?: Value, { signal }: Options = {}): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) throw createAbortError(signal);
    const abort = () => (clearTimeout(timer), reject(createAbortError(signal)));
    const timer = setTimeout(() => (signal?.removeEventListener("abort", abort), resolve(value)), delayMs);
    signal?.addEventListener("abort", abort, { once: true });
  });
}

async function* iterateInterval<Value>(delayMs = 1, value?: Value, options?: Options) {
  for (let dueAt = performance.now() + delayMs; ; dueAt += delayMs) yield await waitForTimeout(dueAt - performance.now(), value, options);
}

export default {
  setTimeout: waitForTimeout,
  setImmediate: (value?: unknown, options?: Options) => waitForTimeout(0, value, options),
  setInterval: iterateInterval,
  scheduler: { wait: (delayMs: number, options?: Options) => waitForTimeout(delayMs, undefined, options), yield: () => waitForTimeout(0) },
};
