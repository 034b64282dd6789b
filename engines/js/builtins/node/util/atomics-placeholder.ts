/** `node-inspect-extracted` lists the properties of `Atomics` while it loads, but uses none. The engine has no threads. */

const isMissing = !("Atomics" in globalThis);
if (isMissing) Reflect.set(globalThis, "Atomics", {});

export function removeAtomicsPlaceholder(): void {
  if (isMissing) Reflect.deleteProperty(globalThis, "Atomics");
}
