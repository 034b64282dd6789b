/** Replaces QuickJS's methods that ignore their locale with ones that load `Intl` on first use. */

import { requireBuiltin } from "./builtins.ts";

type Method = (this: unknown, ...parameters: unknown[]) => unknown;
type MethodsByClass = Record<string, Record<string, Method>>;

const METHOD_NAMES: [string, object, string[]][] = [
  ["Number", Number.prototype, ["toLocaleString"]],
  ["BigInt", BigInt.prototype, ["toLocaleString"]],
  ["Array", Array.prototype, ["toLocaleString"]],
  ["Array", Object.getPrototypeOf(Uint8Array.prototype), ["toLocaleString"]],
  ["Date", Date.prototype, ["toLocaleString", "toLocaleDateString", "toLocaleTimeString", "toTemporalInstant"]],
  ["String", String.prototype, ["localeCompare", "toLocaleUpperCase", "toLocaleLowerCase"]],
];

export function installLocaleMethods(): void {
  for (const [className, prototype, names] of METHOD_NAMES) {
    for (const name of names) {
      let implementation: Method | undefined;
      const methods: Record<string, Method> = {
        [name](first, second, third) {
          implementation ??= requireBuiltin<{ default: MethodsByClass }>("globals/intl/methods").default[className][name];
          return implementation.call(this, first, second, third);
        },
      };
      Object.defineProperty(methods[name], "length", { value: Number(name === "localeCompare") });
      Object.defineProperty(prototype, name, { value: methods[name], configurable: true, writable: true });
    }
  }
}
