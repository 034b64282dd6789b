/** Each check calls a built-in method that throws for any other receiver, so a prototype or a tag cannot mislead it. */

type Check = (value: unknown) => boolean;

function getGetter(prototype: object, name: PropertyKey) {
  return Object.getOwnPropertyDescriptor(prototype, name)?.get as () => unknown;
}

function createBrandCheck(method: (...parameters: never[]) => unknown): Check {
  return (value) => {
    if (typeof value !== "object" || value === null) return false;
    try {
      method.call(value);
      return true;
    } catch {
      return false;
    }
  };
}

function createTagCheck(...tags: string[]): Check {
  return (value) => tags.includes(Object.prototype.toString.call(value).slice("[object ".length, -1));
}

/** Only a proxy can become its own prototype, because the check for cycles stops at it. This misses a non-extensible proxy. */
function isProxy(value: unknown): boolean {
  if (Object(value) !== value) return false;
  try {
    const prototype = Reflect.getPrototypeOf(value as object);
    return Reflect.setPrototypeOf(value as object, value as object) && (Reflect.setPrototypeOf(value as object, prototype), true);
  } catch {
    // A trap threw, or the proxy is revoked.
    return true;
  }
}

const getTypedArrayName = getGetter(Object.getPrototypeOf(Uint8Array.prototype), Symbol.toStringTag);
const elementTypes = [
  "Int8",
  "Uint8",
  "Uint8Clamped",
  "Int16",
  "Uint16",
  "Int32",
  "Uint32",
  "Float16",
  "Float32",
  "Float64",
  "BigInt64",
  "BigUint64",
];
const typedArrayChecks = elementTypes.map((type) => [
  `is${type}Array`,
  (value: unknown) => getTypedArrayName.call(value) === `${type}Array`,
]);
const boxChecks = [Number, String, Boolean, BigInt, Symbol].map(
  (type) => [`is${type.name}Object`, createBrandCheck(type.prototype.valueOf)] as const,
);
const isArrayBuffer = createBrandCheck(getGetter(ArrayBuffer.prototype, "byteLength"));
const isSharedArrayBuffer = createTagCheck("SharedArrayBuffer");

export default {
  ...Object.fromEntries([...typedArrayChecks, ...boxChecks]),
  isArrayBuffer,
  isSharedArrayBuffer,
  isAnyArrayBuffer: (value: unknown) => isArrayBuffer(value) || isSharedArrayBuffer(value),
  isArrayBufferView: ArrayBuffer.isView,
  isTypedArray: (value: unknown) => getTypedArrayName.call(value) !== undefined,
  isBoxedPrimitive: (value: unknown) => boxChecks.some(([, check]) => check(value)),
  isDataView: createBrandCheck(getGetter(DataView.prototype, "buffer")),
  isDate: createBrandCheck(Date.prototype.getTime),
  isRegExp: createBrandCheck(getGetter(RegExp.prototype, "source")),
  isMap: createBrandCheck(Map.prototype.has),
  isSet: createBrandCheck(Set.prototype.has),
  isWeakMap: createBrandCheck(WeakMap.prototype.has),
  isWeakSet: createBrandCheck(WeakSet.prototype.has),
  isNativeError: Error.isError,
  isProxy,
  isExternal: () => false,
  // These types have no such method without side effects.
  isPromise: (value: unknown) => value instanceof Promise,
  isArgumentsObject: createTagCheck("Arguments"),
  isAsyncFunction: createTagCheck("AsyncFunction", "AsyncGeneratorFunction"),
  isGeneratorFunction: createTagCheck("GeneratorFunction", "AsyncGeneratorFunction"),
  isGeneratorObject: createTagCheck("Generator", "AsyncGenerator"),
  isMapIterator: createTagCheck("Map Iterator"),
  isSetIterator: createTagCheck("Set Iterator"),
  isModuleNamespaceObject: createTagCheck("Module"),
  isCryptoKey: createTagCheck("CryptoKey"),
  isKeyObject: createTagCheck("KeyObject"),
};
