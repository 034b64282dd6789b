/** Adds the globals in `names` to `exports` as getters, so that requiring a module does not load their builtins. */
export function exportGlobals<Exports extends object>(exports: Exports, names: string[]): Exports {
  for (const name of names) {
    if (name in globalThis)
      Object.defineProperty(exports, name, { configurable: true, enumerable: true, get: () => Reflect.get(globalThis, name) });
  }
  return exports;
}
