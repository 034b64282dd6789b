/** The `events` package, whose constructor ES5 subclasses can call, and the functions that Node.js has added since. */

import EventEmitter from "events/events.js";
import { createAbortError } from "./shared/errors.ts";

type Source = EventEmitter | EventTarget;
type Listener = (...values: unknown[]) => void;

const errorMonitor = Symbol("events.errorMonitor");
const { emit } = EventEmitter.prototype;

function addListener(source: Source, name: string, listener: Listener): () => void {
  if ("on" in source) source.on(name, listener);
  else source.addEventListener(name, listener);
  return () => ("on" in source ? source.removeListener(name, listener) : source.removeEventListener(name, listener));
}

/** Reports the event `name` to `onEvent`, and an error or an abort to `onError`. Returns a function that removes the listeners. */
function subscribe(source: Source, name: string, signal: AbortSignal | undefined, onEvent: Listener, onError: Listener): () => void {
  if (signal?.aborted) throw createAbortError(signal);
  const removers = [addListener(source, name, onEvent)];
  if (name !== "error" && "on" in source) removers.push(addListener(source, "error", onError));
  if (signal) removers.push(addListener(signal, "abort", () => onError(createAbortError(signal))));
  return () => removers.forEach((remove) => remove());
}

function once(source: Source, name: string, { signal }: { signal?: AbortSignal } = {}): Promise<unknown[]> {
  return new Promise((resolve, reject) => {
    const onEvent: Listener = (...values) => (unsubscribe(), resolve(values));
    const unsubscribe = subscribe(source, name, signal, onEvent, (error) => (unsubscribe(), reject(error)));
  });
}

function on(source: Source, name: string, { signal, close = [] }: { signal?: AbortSignal; close?: string[] } = {}) {
  const events: unknown[][] = [];
  const errors: unknown[] = [];
  let change = Promise.withResolvers<void>();
  let isClosed = false;
  const notify = () => (change.resolve(), (change = Promise.withResolvers()));
  const stop = () => {
    isClosed = true;
    removers.forEach((remove) => remove());
    notify();
  };
  const removers = [
    subscribe(
      source,
      name,
      signal,
      (...values) => (events.push(values), notify()),
      (error) => (errors.push(error), stop()),
    ),
    ...close.map((closeName) => addListener(source, closeName, stop)),
  ];
  return {
    async next() {
      while (!events.length && !isClosed) await change.promise;
      if (!events.length && errors.length) throw errors.pop();
      return { done: !events.length, value: events.shift() };
    },
    return: async () => (stop(), { done: true, value: undefined }),
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

function addAbortListener(signal: AbortSignal, listener: () => void): Disposable {
  if (signal.aborted) queueMicrotask(listener);
  else signal.addEventListener("abort", listener, { once: true });
  return { [Symbol.dispose]: () => signal.removeEventListener("abort", listener) };
}

function setMaxListeners(count: number, ...sources: Source[]): void {
  if (!sources.length) EventEmitter.defaultMaxListeners = count;
  // An EventTarget has no limit to raise.
  for (const source of sources) if ("setMaxListeners" in source) source.setMaxListeners(count);
}

EventEmitter.prototype.emit = function (this: EventEmitter, name: string | symbol, ...values: unknown[]) {
  if (name === "error") emit.call(this, errorMonitor, ...values);
  return emit.call(this, name, ...values);
};

export default Object.assign(EventEmitter, {
  once,
  on,
  addAbortListener,
  setMaxListeners,
  getMaxListeners: (source: Source) => ("getMaxListeners" in source ? source.getMaxListeners() : 0),
  getEventListeners: (emitter: EventEmitter, name: string) => emitter.listeners(name),
  errorMonitor,
  captureRejectionSymbol: Symbol.for("nodejs.rejection"),
});
