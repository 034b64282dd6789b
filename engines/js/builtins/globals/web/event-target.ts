import { Event, getDispatchState } from "./event.ts";
import { defineInterface, isObject } from "./webidl.ts";

type Callback = ((event: Event) => void) | { handleEvent?(event: Event): void };

interface Listener {
  callback: Callback;
  capture: boolean;
  once: boolean;
  passive: boolean;
  isRemoved: boolean;
}

/** Fails the attempt, as an uncaught exception ends a Node.js process. */
export function reportError(error: unknown): void {
  void Promise.reject(error);
}

function readCapture(options: EventListenerOptions | boolean | undefined): boolean {
  return Boolean(isObject(options) ? options.capture : options);
}

export class EventTarget {
  /** Each array is replaced, never mutated, so that a dispatch does not call the listeners that are added during it. */
  readonly #listenersByType = new Map<string, Listener[]>();

  addEventListener(type: string, callback: Callback | null, options?: AddEventListenerOptions | boolean): void {
    const { once, passive, signal } = isObject(options) ? options : ({} as AddEventListenerOptions);
    if (callback === null || callback === undefined || signal?.aborted) return;
    if (!isObject(callback)) throw new TypeError("an event listener must be a function or an object");
    const capture = readCapture(options);
    const listeners = this.#listenersByType.get(`${type}`) ?? [];
    if (listeners.some((listener) => listener.callback === callback && listener.capture === capture)) return;
    const listener = { callback, capture, once: Boolean(once), passive: Boolean(passive), isRemoved: false };
    signal?.addEventListener("abort", () => this.#removeListener(`${type}`, listener), { once: true });
    this.#listenersByType.set(`${type}`, [...listeners, listener]);
  }

  removeEventListener(type: string, callback: Callback | null, options?: EventListenerOptions | boolean): void {
    const capture = readCapture(options);
    const listener = this.#listenersByType.get(`${type}`)?.find((listener) => listener.callback === callback && listener.capture === capture);
    if (listener) this.#removeListener(`${type}`, listener);
  }

  #removeListener(type: string, listener: Listener): void {
    listener.isRemoved = true;
    const remaining = this.#listenersByType.get(type)?.filter((other) => other !== listener);
    if (remaining?.length) this.#listenersByType.set(type, remaining);
    else this.#listenersByType.delete(type);
  }

  dispatchEvent(event: Event): boolean {
    if (!(event instanceof Event)) throw new TypeError("the argument of dispatchEvent must be an Event");
    const state = getDispatchState(event);
    if (state.isDispatching) throw new DOMException(`The event "${event.type}" is already being dispatched`, "InvalidStateError");
    state.target = this;
    state.isDispatching = true;
    for (const listener of this.#listenersByType.get(event.type) ?? []) {
      if (state.isImmediatelyStopped) break;
      if (listener.isRemoved) continue;
      if (listener.once) this.#removeListener(event.type, listener);
      state.isInPassiveListener = listener.passive;
      try {
        if (typeof listener.callback === "function") listener.callback.call(this, event);
        else listener.callback.handleEvent?.(event);
      } catch (error) {
        reportError(error);
      }
    }
    state.isDispatching = state.isInPassiveListener = state.isImmediatelyStopped = false;
    return !event.defaultPrevented;
  }
}

defineInterface(EventTarget, "EventTarget");
