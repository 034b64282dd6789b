/** The `assert` package predates the comparison of a URL's `href`, and of an error's `cause` and `errors`. */

import comparisons from "assert/build/internal/util/comparisons.js";

type Compare = (actual: unknown, expected: unknown) => boolean;

/** The package has found the values equal, so they have the same structure. */
function hasEqualHiddenState(actual: unknown, expected: unknown, compare: Compare, visited: Map<object, Set<object>>): boolean {
  if (actual === expected || typeof actual !== "object" || typeof expected !== "object" || !actual || !expected) return true;
  if (ArrayBuffer.isView(actual) || visited.get(actual)?.has(expected)) return true;
  visited.set(actual, new Set(visited.get(actual)).add(expected));
  const isEqual: Compare = (left, right) => compare(left, right) && hasEqualHiddenState(left, right, compare, visited);
  const getPair = (key: PropertyKey) => [Reflect.get(actual, key), Reflect.get(expected, key)] as const;
  if (Reflect.get(actual, Symbol.toStringTag) === "URL" && !isEqual(...getPair("href"))) return false;
  if (actual instanceof Error && !(isEqual(...getPair("cause")) && isEqual(...getPair("errors")))) return false;
  if (actual instanceof Map || actual instanceof Set) {
    const other = expected as typeof actual;
    for (const [key, value] of actual.entries()) {
      const isMatch = (entry: unknown[]) =>
        compare([key, value], entry) && hasEqualHiddenState([key, value], entry, compare, new Map(visited));
      if (typeof key === "object" && key) {
        if (!other.entries().some(isMatch)) return false;
      } else if (other instanceof Map && !hasEqualHiddenState(value, other.get(key), compare, visited)) return false;
    }
  }
  return Object.keys(actual).every((key) => hasEqualHiddenState(...getPair(key), compare, visited));
}

for (const [name, compare] of Object.entries(comparisons)) {
  comparisons[name] = (actual, expected) => compare(actual, expected) && hasEqualHiddenState(actual, expected, compare, new Map());
}
