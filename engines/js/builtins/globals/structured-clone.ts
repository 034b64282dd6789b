// QuickJS's own serializer is not used, because it rejects errors, getters and blobs.

import { isObject } from "./web/webidl.ts";

type Clones = Map<object, unknown>;
type ViewConstructor = new (buffer: ArrayBufferLike, byteOffset: number, length: number) => ArrayBufferView;

const ERROR_CONSTRUCTORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
/** The tags of objects whose state is internal, so that a copy of their properties would lose it. */
const UNCLONEABLE_TAGS = [
  /^(Symbol|Promise|Weak(Map|Set|Ref)|FinalizationRegistry|(Async)?Generator|.* Iterator|Intl\..*)$/,
  /^(URL(SearchParams|Pattern)?|Headers|Request|Response|FormData|(Readable|Writable|Transform)Stream|Abort(Signal|Controller)|MessagePort)$/,
];
const getTypedArrayName = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(Uint8Array.prototype), Symbol.toStringTag)?.get;

function createCloneError(description: string): DOMException {
  return new DOMException(`${description} could not be cloned.`, "DataCloneError");
}

function cloneView(view: ArrayBufferView, clones: Clones): ArrayBufferView {
  const buffer = cloneValue(view.buffer, clones) as ArrayBufferLike;
  if (view instanceof DataView) return new DataView(buffer, view.byteOffset, view.byteLength);
  const TypedArray: ViewConstructor = Reflect.get(globalThis, getTypedArrayName?.call(view));
  return new TypedArray(buffer, view.byteOffset, (view as Uint8Array).length);
}

function cloneBuffer(buffer: ArrayBuffer): ArrayBuffer {
  if (buffer.detached) throw createCloneError("A detached ArrayBuffer");
  const clone = new ArrayBuffer(buffer.byteLength, buffer.resizable ? { maxByteLength: buffer.maxByteLength } : undefined);
  new Uint8Array(clone).set(new Uint8Array(buffer));
  return clone;
}

function cloneError(error: Error): Error {
  const ErrorType = ERROR_CONSTRUCTORS.find(({ name }) => name === error.name) ?? Error;
  const clone = new ErrorType(Object.hasOwn(error, "message") ? error.message : undefined);
  return Object.defineProperty(clone, "stack", { value: error.stack, configurable: true, writable: true });
}

/** Returns the clone of an object that has no cloneable properties, or undefined for any other object. */
function cloneLeaf(value: object, clones: Clones): object | undefined {
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof ArrayBuffer) return cloneBuffer(value);
  if (value instanceof SharedArrayBuffer) return value;
  if (ArrayBuffer.isView(value)) return cloneView(value, clones);
  if (value instanceof DOMException) return new DOMException(value.message, value.name);
  if ([Boolean, Number, String, BigInt].some((Wrapper) => value instanceof Wrapper)) return Object(value.valueOf());
  const tag = String(Reflect.get(value, Symbol.toStringTag));
  if (tag === "File" && value instanceof File) return new File([value], value.name, value);
  if (tag === "Blob" && value instanceof Blob) return new Blob([value], value);
  // A key is immutable, so it can be shared.
  if (tag === "CryptoKey") return value;
  if (UNCLONEABLE_TAGS.some((pattern) => pattern.test(tag))) throw createCloneError(`#<${tag}>`);
  return undefined;
}

function cloneValue(value: unknown, clones: Clones): unknown {
  if (typeof value === "function" || typeof value === "symbol") throw createCloneError(String(value));
  if (!isObject(value)) return value;
  if (clones.has(value)) return clones.get(value);
  const register = <Clone>(clone: Clone) => (clones.set(value, clone), clone);

  const isArray = Array.isArray(value);
  if (!isArray && Object.getPrototypeOf(value) !== Object.prototype) {
    const leaf = cloneLeaf(value, clones);
    if (leaf) return register(leaf);
    if (value instanceof Map) {
      const map = register(new Map());
      for (const [key, element] of [...value]) map.set(cloneValue(key, clones), cloneValue(element, clones));
      return map;
    }
    if (value instanceof Set) {
      const set = register(new Set());
      for (const element of [...value]) set.add(cloneValue(element, clones));
      return set;
    }
    if (Error.isError(value)) {
      const error = register(cloneError(value));
      if (!Object.hasOwn(value, "cause")) return error;
      return Object.defineProperty(error, "cause", { value: cloneValue(value.cause, clones), configurable: true, writable: true });
    }
  }

  const clone = register((isArray ? [] : {}) as Record<string, unknown>);
  for (const key of Object.keys(value)) {
    const element = cloneValue((value as Record<string, unknown>)[key], clones);
    if (key === "__proto__") Object.defineProperty(clone, key, { value: element, configurable: true, enumerable: true, writable: true });
    else clone[key] = element;
  }
  if (isArray) clone.length = value.length;
  return clone;
}

export function structuredClone<Value>(value: Value, options?: StructuredSerializeOptions): Value {
  const buffers = [...(options?.transfer ?? [])].map((buffer, index, all) => {
    if (buffer instanceof ArrayBuffer && !buffer.detached && all.indexOf(buffer) === index) return buffer;
    throw new DOMException(`transfer[${index}] must be a distinct ArrayBuffer that is not detached`, "DataCloneError");
  });
  const clone = cloneValue(value, new Map()) as Value;
  for (const buffer of buffers) buffer.transfer(0);
  return clone;
}
