import { requireBuiltin } from "../../../kernel/api.ts";
import type sharedData from "../intl.data.ts";

/** Returns the default export of `intl.NAME.ts`. An import statement would bind the object that contains it. */
export function loadIntlBuiltin<Value>(name: string): Value {
  return requireBuiltin<{ default: Value }>(`globals/intl/${name}`).default;
}

export const data = loadIntlBuiltin<typeof sharedData>("data");
