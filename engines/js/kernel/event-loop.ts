/** Runs microtasks, timers and the host's asynchronous operations until a promise is settled. */

import { callHost, exchangeMessages } from "./host.ts";
import { native } from "./native.ts";
import { clearAllTimers, fireNextTimer, getNextDelayMs } from "./timers.ts";

type Completion<Value> = [Value, Uint8Array<ArrayBuffer> | undefined];
type Event = { operation: number; value?: unknown; error?: string };

const NativePromise = Promise;
const operations = new Map<number, PromiseWithResolvers<Completion<never>>>();
const unhandledRejections = new Map<object, unknown>();

/** Starts a request that completes later. It resolves to the reply's value and bytes, or rejects with an `Error`. */
export function startOperation<Value>(request: object, payload?: Uint8Array | string): Promise<Completion<Value>> {
  const resolvers = NativePromise.withResolvers<Completion<never>>();
  operations.set(callHost<number>(request, payload), resolvers);
  return resolvers.promise;
}

export function trackRejection(promise: object, reason: unknown, isHandled: boolean): void {
  if (isHandled) unhandledRejections.delete(promise);
  else unhandledRejections.set(promise, reason);
}

/** Completes at most one operation. */
function waitForEvent(timeoutMs: number | undefined): void {
  const [event, bytes] = exchangeMessages<Event | undefined>({ wait: { timeout_ms: timeoutMs && Math.ceil(timeoutMs) } });
  if (!event) return;
  const resolvers = operations.get(event.operation);
  operations.delete(event.operation);
  if (event.error === undefined) resolvers?.resolve([event.value as never, bytes]);
  else resolvers?.reject(new Error(event.error));
}

function runNextTask(): void {
  const delayMs = getNextDelayMs();
  if (delayMs === undefined && !operations.size) {
    throwUnhandledRejection();
    throw new Error("the handler awaits a promise that can never settle");
  }
  // Operations are polled even if a timer is due, so that a chain of timers cannot starve them.
  if (delayMs !== 0 || operations.size) waitForEvent(delayMs);
  native.runMicrotasks();
  if (getNextDelayMs() === 0) fireNextTimer();
}

function throwUnhandledRejection(): void {
  if (unhandledRejections.size) throw unhandledRejections.values().next().value;
}

/** Like `await`, but blocking. It also throws a rejection that nothing has handled by then. */
export function awaitValue(value: unknown): unknown {
  if (typeof (value as PromiseLike<unknown> | undefined)?.then === "function") {
    let outcome = undefined as { value?: unknown; error?: unknown } | undefined;
    NativePromise.resolve(value).then(
      (value) => (outcome = { value }),
      (error) => (outcome = { error }),
    );
    for (native.runMicrotasks(); !outcome; native.runMicrotasks()) runNextTask();
    if ("error" in outcome) throw outcome.error;
    value = outcome.value;
  } else {
    native.runMicrotasks();
  }
  throwUnhandledRejection();
  return value;
}

/** Drops an attempt's pending work, so that it cannot continue in the next job of a reused instance. */
export function discardPendingWork(): void {
  clearAllTimers();
  if (operations.size) operations.clear();
}
