import { defineEventHandler } from "./event-handler.ts";
import { EventTarget } from "./event-target.ts";
import { Event, getDispatchState } from "./event.ts";
import { defineInterface } from "./webidl.ts";

const CONSTRUCTOR_KEY = Symbol();

let abortSignal: (signal: AbortSignal, reason: unknown) => void;

export class AbortSignal extends EventTarget {
  /** Undefined until the signal is aborted. */
  #reason: unknown;
  /** For a result of `any`, the signals that it depends on, none of which is itself such a result. */
  #sources: AbortSignal[] | undefined;
  readonly #dependents = new Set<AbortSignal>();

  static {
    abortSignal = (signal, reason = new DOMException("This operation was aborted", "AbortError")) => {
      if (signal.#reason !== undefined) return;
      const signals = [signal, ...signal.#dependents];
      for (const target of signals) {
        target.#reason = reason;
        for (const source of target.#sources ?? []) source.#dependents.delete(target);
      }
      for (const target of signals) {
        const event = new Event("abort");
        getDispatchState(event).isTrusted = true;
        target.dispatchEvent(event);
      }
    };
  }

  constructor(key: symbol) {
    if (key !== CONSTRUCTOR_KEY) throw new TypeError("Illegal constructor");
    super();
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal(CONSTRUCTOR_KEY);
    abortSignal(signal, reason);
    return signal;
  }

  static timeout(delayMs: number): AbortSignal {
    if (typeof delayMs !== "number") throw new TypeError(`the delay of AbortSignal.timeout must be a number, not ${typeof delayMs}`);
    if (delayMs >>> 0 !== delayMs) throw new RangeError(`the delay of AbortSignal.timeout must be an unsigned 32-bit integer, not ${delayMs}`);
    const signal = new AbortSignal(CONSTRUCTOR_KEY);
    setTimeout(() => abortSignal(signal, new DOMException("The operation was aborted due to timeout", "TimeoutError")), delayMs);
    return signal;
  }

  static any(iterable: Iterable<AbortSignal>): AbortSignal {
    const signals = [...iterable];
    if (!signals.every((signal) => signal instanceof AbortSignal)) throw new TypeError("each element of signals must be an AbortSignal");
    const dependent = new AbortSignal(CONSTRUCTOR_KEY);
    dependent.#reason = signals.find((signal) => signal.aborted)?.reason;
    if (dependent.aborted) return dependent;
    dependent.#sources = signals.flatMap((signal) => signal.#sources ?? [signal]);
    for (const source of dependent.#sources) source.#dependents.add(dependent);
    return dependent;
  }

  get aborted(): boolean {
    return this.#reason !== undefined;
  }

  get reason(): unknown {
    return this.#reason;
  }

  throwIfAborted(): void {
    if (this.#reason !== undefined) throw this.#reason;
  }
}

export class AbortController {
  readonly #signal = new AbortSignal(CONSTRUCTOR_KEY);

  get signal(): AbortSignal {
    return this.#signal;
  }

  abort(reason?: unknown): void {
    abortSignal(this.#signal, reason);
  }
}

defineEventHandler(AbortSignal.prototype, "abort");
defineInterface(AbortSignal, "AbortSignal");
defineInterface(AbortController, "AbortController");
