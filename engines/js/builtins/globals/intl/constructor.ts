/** Shared by the constructors that are not FormatJS's. */

export type Options = Record<string, string | number | boolean | undefined>;

/** Copies the options in `converters`, so that they can be a cache key. */
export function readOptions(options: unknown, converters: Record<string, (value: unknown) => Options[string]>): Options {
  if (options === null) throw new TypeError("the options of an Intl constructor must not be null");
  const result: Options = {};
  if (options === undefined) return result;
  for (const name in converters) {
    const value = (options as Options)[name];
    if (value !== undefined) result[name] = converters[name](value);
  }
  return result;
}

/** Returns a converter that accepts only `values`. */
export function createEnumConverter(name: string, values: string[]): (value: unknown) => string {
  return (value) => {
    if (!values.includes(String(value))) throw new RangeError(`Value ${value} out of range for Intl options property ${name}`);
    return String(value);
  };
}

/** Returns `target` as the constructor `Intl[name]`, which can be called without `new`. */
export function exposeClass<Constructor>(name: string, target: new (...parameters: unknown[]) => object): Constructor {
  const constructor = new Proxy(target, { apply: (_, __, parameters) => new target(...parameters) });
  Object.defineProperty(target, "name", { value: name });
  Object.defineProperty(target.prototype, Symbol.toStringTag, { value: `Intl.${name}`, configurable: true });
  Object.defineProperty(target.prototype, "constructor", { value: constructor });
  return constructor as Constructor;
}
