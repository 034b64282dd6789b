/** The functions of `node:util` that wrap another function. */

import { createArgumentTypeError, createError, validateFunction } from "../shared/errors.ts";

type AnyFunction = (this: unknown, ...parameters: unknown[]) => unknown;

const PROMISIFY_CUSTOM = Symbol.for("nodejs.util.promisify.custom");

export function promisify(original: AnyFunction): AnyFunction {
  validateFunction("original", original);
  const custom = Reflect.get(original, PROMISIFY_CUSTOM);
  if (custom) return custom;
  // The kernel's timers take their callback first.
  if (original === (setTimeout as unknown)) return process.getBuiltinModule("timers/promises").setTimeout as AnyFunction;
  if (original === (setImmediate as unknown)) return process.getBuiltinModule("timers/promises").setImmediate as AnyFunction;
  function callWithPromise(this: unknown, ...parameters: unknown[]) {
    return new Promise((resolve, reject) => {
      original.call(this, ...parameters, (error: unknown, value: unknown) => (error ? reject(error) : resolve(value)));
    });
  }
  const { name, length } = Object.getOwnPropertyDescriptors(original as object);
  return Object.defineProperties(callWithPromise, { ...(name && { name, length }), [PROMISIFY_CUSTOM]: { value: callWithPromise } });
}
promisify.custom = PROMISIFY_CUSTOM;

export function callbackify(original: AnyFunction): AnyFunction {
  validateFunction("original", original);
  const wrapFalsyReason = (reason: unknown) =>
    Object.assign(createError(Error, "ERR_FALSY_VALUE_REJECTION", "Promise was rejected with falsy value"), { reason });
  return function (...parameters) {
    const lastParameter = parameters.pop() as AnyFunction;
    validateFunction("last argument", lastParameter);
    const callback = lastParameter.bind(this);
    (original.apply(this, parameters) as Promise<unknown>).then(
      (value) => process.nextTick(callback, null, value),
      (reason) => process.nextTick(callback, reason || wrapFalsyReason(reason)),
    );
  };
}

export function deprecate(original: AnyFunction, message: string, code?: string): AnyFunction {
  let hasWarned = false;
  function callDeprecated(this: unknown, ...parameters: unknown[]) {
    if (!hasWarned) process.emitWarning(message, "DeprecationWarning", code);
    hasWarned = true;
    return new.target ? Reflect.construct(original, parameters, new.target) : original.apply(this, parameters);
  }
  callDeprecated.prototype = original.prototype;
  return Object.setPrototypeOf(callDeprecated, original);
}

export function inherits(subclass: AnyFunction, superclass: AnyFunction): void {
  if (superclass?.prototype === undefined) throw createArgumentTypeError("superCtor", "a constructor", superclass);
  Object.defineProperty(subclass, "super_", { value: superclass, writable: true, configurable: true });
  Object.setPrototypeOf(subclass.prototype, superclass.prototype);
}
