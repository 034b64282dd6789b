/** Replaces `JSON.parse` and `JSON.stringify` with functions that use the native module where it gives the same result. */

import { loadNative } from "./native.ts";

const native = loadNative<{
  /** Returns undefined for any text that it does not accept. */
  parse(text: string): unknown;
  stringify(value: unknown, stringifyOther: (value: unknown) => string | undefined): string;
  tryReportResult(value: unknown, stringifyOther: (value: unknown) => string | undefined): boolean;
  mayLoseDigits(text: string): boolean;
}>("json");
const { parse: parseAny, stringify: stringifyAny } = JSON;

/** The wrapper prevents a second call of the value's own `toJSON`. */
export const stringifyOther = (value: unknown) => stringifyAny({ toJSON: () => value });

export const { mayLoseDigits, tryReportResult } = native;

JSON.parse = function parse(text, reviver) {
  const value = typeof text === "string" && reviver === undefined ? native.parse(text) : undefined;
  return value === undefined ? parseAny(text, reviver) : value;
};

JSON.stringify = function stringify(value: unknown, replacer?: never, space?: string | number) {
  return replacer == null && !space ? native.stringify(value, stringifyOther) : stringifyAny(value, replacer, space);
} as typeof JSON.stringify;
