const MAX_ENTRY_COUNT = 256;

/** Caches the results of `compute` by the JSON of its arguments. */
export function memoize<Parameters extends unknown[], Result>(compute: (...parameters: Parameters) => Result) {
  const results = new Map<string, Result>();
  return (...parameters: Parameters): Result => {
    const key = JSON.stringify(parameters);
    if (results.has(key)) return results.get(key) as Result;
    const result = compute(...parameters);
    if (results.size >= MAX_ENTRY_COUNT) results.clear();
    results.set(key, result);
    return result;
  };
}
