/** Errors with the `code` that Node.js gives them. */

export function createError<Type extends Error>(ErrorClass: new (message: string) => Type, code: string, message: string) {
  return Object.assign(new ErrorClass(message), { code });
}

export function createArgumentTypeError(name: string, expected: string, actual: unknown): TypeError {
  const actualType = actual === null ? "null" : typeof actual;
  return createError(TypeError, "ERR_INVALID_ARG_TYPE", `The "${name}" argument must be ${expected}. Received type ${actualType}`);
}

export function createRangeError(name: string, expected: string, actual: unknown): RangeError {
  return createError(RangeError, "ERR_OUT_OF_RANGE", `The value of "${name}" is out of range. It must be ${expected}. Received ${actual}`);
}

export function createAbortError(signal?: AbortSignal): Error {
  return Object.assign(new Error("The operation was aborted", { cause: signal?.reason }), { code: "ABORT_ERR", name: "AbortError" });
}

export function createUnsupportedError(feature: string): Error {
  return createError(Error, "ERR_FEATURE_UNAVAILABLE_ON_PLATFORM", `${feature} is not supported in the sandbox`);
}

export function validateFunction(name: string, value: unknown): void {
  if (typeof value !== "function") throw createArgumentTypeError(name, "of type function", value);
}

export function validateInteger(name: string, value: unknown, min: number, max = Number.MAX_SAFE_INTEGER): void {
  if (typeof value !== "number") throw createArgumentTypeError(name, "of type number", value);
  if (!Number.isInteger(value)) throw createRangeError(name, "an integer", value);
  if (value < min || value > max) throw createRangeError(name, `>= ${min} and <= ${max}`, value);
}

/** Returns functions that throw, for packages that import them and call them only for an optional feature. */
export function createUnsupportedFunctions(moduleName: string, names: string[]): Record<string, () => never> {
  const createFunction = (name: string) =>
    function () {
      throw createUnsupportedError(`${moduleName}.${name}`);
    };
  return Object.fromEntries(names.map((name) => [name, createFunction(name)]));
}
