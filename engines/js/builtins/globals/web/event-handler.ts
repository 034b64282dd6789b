import type { EventTarget } from "./event-target.ts";

type Handler = (event: unknown) => void;

/** Defines the property `on${type}`. Its listener keeps the position of the first assignment. */
export function defineEventHandler<Target extends EventTarget>(prototype: Target, type: string): void {
  const handlers = new WeakMap<Target, Handler | null>();
  Object.defineProperty(prototype, `on${type}`, {
    configurable: true,
    enumerable: true,
    get(this: Target) {
      return handlers.get(this) ?? null;
    },
    set(this: Target, handler: Handler | null) {
      if (!handlers.has(this)) this.addEventListener(type, (event) => handlers.get(this)?.call(this, event));
      handlers.set(this, typeof handler === "function" ? handler : null);
    },
  });
}
