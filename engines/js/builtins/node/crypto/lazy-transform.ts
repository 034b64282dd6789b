/** A base class that becomes a `Transform` when it is first used as a stream, so that `node:stream` loads only then. */

import type { Transform, TransformOptions } from "node:stream";
import { requireBuiltin } from "../../../kernel/api.ts";

function loadTransform(): typeof Transform {
  const { Transform: TransformClass } = requireBuiltin<{ Transform: typeof Transform }>("node:stream");
  Object.setPrototypeOf(LazyTransform.prototype, TransformClass.prototype);
  return TransformClass;
}

export abstract class LazyTransform {
  readonly #options?: TransformOptions;

  constructor(options?: TransformOptions) {
    this.#options = options;
  }

  abstract update(data: unknown, encoding?: string): unknown;

  _transform(chunk: unknown, encoding: string, callback: () => void): void {
    this.update(chunk, encoding);
    callback();
  }

  static {
    for (const name of ["_readableState", "_writableState"]) {
      Object.defineProperty(this.prototype, name, {
        configurable: true,
        get(this: LazyTransform) {
          if (!(#options in this)) return undefined;
          Reflect.apply(loadTransform(), this, [this.#options]);
          return Reflect.get(this, name);
        },
        set(value: unknown) {
          Object.defineProperty(this, name, { value, configurable: true, enumerable: true, writable: true });
        },
      });
    }
  }
}

/** `await` reads `then`, and a conversion reads well-known symbols. Neither is a use as a stream. */
function isStreamProperty(key: string | symbol): boolean {
  return typeof key === "symbol" ? key === Symbol.asyncIterator : key !== "then" && !(key in Object.prototype);
}

Object.setPrototypeOf(
  LazyTransform.prototype,
  new Proxy({}, { get: (target, key, receiver) => Reflect.get(isStreamProperty(key) ? loadTransform().prototype : target, key, receiver) }),
);
