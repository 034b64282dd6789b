/** The conventions of Web IDL that a JavaScript class does not follow by itself. */

type Inspect = (value: unknown, options: object) => string;

const INSPECT = Symbol.for("nodejs.util.inspect.custom");

function listGetterNames(prototype: object): string[] {
  if (prototype === Object.prototype) return [];
  const descriptors = Object.entries(Object.getOwnPropertyDescriptors(prototype));
  return [...descriptors.flatMap(([name, { get }]) => (get ? [name] : [])), ...listGetterNames(Object.getPrototypeOf(prototype))];
}

/** Without it, `console.log` would print an empty object, because the state is in private fields. */
function inspectInstance(this: object, depth: number | null, options: object, inspect: Inspect): string {
  const { name } = this.constructor;
  if (depth !== null && depth < 0) return `[${name}]`;
  // web-streams-polyfill keeps its state in properties whose names start with an underscore.
  const keys = [...listGetterNames(Object.getPrototypeOf(this)), ...Object.keys(this).filter((key) => !key.startsWith("_"))];
  const state = Symbol.iterator in this ? [...(this as Iterable<unknown>)] : Object.fromEntries(keys.map((key) => [key, Reflect.get(this, key)]));
  return `${name} ${inspect(state, { ...options, depth: depth === null ? null : depth - Number(!Array.isArray(state)) })}`;
}

/** Sets the class's name and tag, and makes its members enumerable. Libraries detect web objects by all three. */
export function defineInterface(constructor: { prototype: object }, name: string): void {
  const { prototype } = constructor;
  for (const key of Object.getOwnPropertyNames(prototype)) {
    if (key !== "constructor") Object.defineProperty(prototype, key, { enumerable: true });
  }
  // esbuild renames a class that refers to itself.
  Object.defineProperty(constructor, "name", { value: name });
  Object.defineProperty(prototype, Symbol.toStringTag, { value: name, configurable: true });
  Object.defineProperty(prototype, INSPECT, { value: inspectInstance, configurable: true, writable: true });
}

/** Like `defineInterface`, for a class whose default iterator is its `entries` method. */
export function defineIterableInterface(constructor: { prototype: { entries(): unknown } }, name: string): void {
  defineInterface(constructor, name);
  Object.defineProperty(constructor.prototype, Symbol.iterator, { value: constructor.prototype.entries, configurable: true, writable: true });
}

export function toUsvString(value: unknown): string {
  return `${value}`.toWellFormed();
}

export function isObject(value: unknown): value is object {
  return (typeof value === "object" && value !== null) || typeof value === "function";
}

/** Returns a view of the same memory, or undefined if `value` is neither a buffer nor a view. */
export function getByteView(value: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return value instanceof ArrayBuffer || value instanceof SharedArrayBuffer ? new Uint8Array(value) : undefined;
}

export function concatenateBytes(chunks: ArrayLike<number>[]): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}

/** Calls `append` for each entry of a sequence of pairs, or of a record. */
export function appendEntries(init: object, append: (name: string, value: string) => void): void {
  if (!(Symbol.iterator in init)) {
    for (const name of Object.keys(init)) append(name, (init as Record<string, string>)[name]);
    return;
  }
  for (const entry of init as Iterable<unknown>) {
    const pair = isObject(entry) ? [...(entry as Iterable<string>)] : [];
    if (pair.length !== 2) throw new TypeError("each entry must be a [name, value] pair");
    append(pair[0], pair[1]);
  }
}

/** Reads the list at every step, so that the iterator observes changes. */
export function* iterateEntries<Value, Item>(
  getEntries: () => [string, Value][],
  toItem: (entry: [string, Value]) => Item,
): Generator<Item, undefined> {
  for (let index = 0; index < getEntries().length; index++) yield toItem(getEntries()[index]);
}

/** Replaces the first entry that has `entry`'s name and removes the others, or appends `entry`. */
export function replaceEntry<Value>(entries: [string, Value][], entry: [string, Value]): [string, Value][] {
  const firstIndex = entries.findIndex(([name]) => name === entry[0]);
  const remaining = entries.filter(([name]) => name !== entry[0]);
  remaining.splice(firstIndex < 0 ? remaining.length : firstIndex, 0, entry);
  return remaining;
}
