/**
 * A FormatJS polyfill captures the global `Intl` while it loads, and later takes its dependencies from that object.
 * Import this file before the polyfill, so that it captures a private object, and then call `restoreGlobals`.
 */

import { data } from "./builtins.ts";

const dependencies = { getCanonicalLocales: data.canonicalizeLocales };
// Reading the global `Temporal` would load it.
const replacements = { Intl: dependencies, Temporal: undefined };
const descriptors = Object.keys(replacements).map((name) => [name, Object.getOwnPropertyDescriptor(globalThis, name)] as const);
for (const [name, value] of Object.entries(replacements)) Object.defineProperty(globalThis, name, { value, configurable: true });

/** `constructors` are the members of `Intl` that the polyfill uses. */
export function restoreGlobals(constructors: object = {}): void {
  Object.assign(dependencies, constructors);
  for (const [name, descriptor] of descriptors) {
    if (descriptor) Object.defineProperty(globalThis, name, descriptor);
    else Reflect.deleteProperty(globalThis, name);
  }
}
