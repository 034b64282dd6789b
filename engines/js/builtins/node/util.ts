import types from "node:util/types";
import { removeAtomicsPlaceholder } from "./util/atomics-placeholder.ts";
import { format, formatWithOptions, inspect, stripVTControlCharacters } from "node-inspect-extracted";
import { requireBuiltin } from "../../kernel/api.ts";
import { exportGlobals } from "./shared/globals.ts";
import { callbackify, deprecate, inherits, promisify } from "./util/functions.ts";

removeAtomicsPlaceholder();

const NOT_EQUAL = new Error();

function isDeepStrictEqual(actual: unknown, expected: unknown): boolean {
  try {
    // An error as the message is thrown as it is, so no difference is formatted.
    requireBuiltin<{ deepStrictEqual(...parameters: unknown[]): void }>("node:assert").deepStrictEqual(actual, expected, NOT_EQUAL);
    return true;
  } catch (error) {
    if (error === NOT_EQUAL) return false;
    throw error;
  }
}

function debuglog(section: string) {
  const sections = (process.env.NODE_DEBUG ?? "").toUpperCase().split(",");
  const enabled = sections.includes(section.toUpperCase()) || sections.includes("*");
  const log = (...values: unknown[]) => void (enabled && console.error(`${section.toUpperCase()}: ${format(...values)}`));
  return Object.assign(log, { enabled });
}

export default exportGlobals(
  {
    types,
    format,
    formatWithOptions,
    inspect,
    stripVTControlCharacters,
    callbackify,
    deprecate,
    inherits,
    promisify,
    isDeepStrictEqual,
    debuglog,
    debug: debuglog,
    isArray: Array.isArray,
    _extend: Object.assign,
    toUSVString: (value: unknown) => `${value}`.toWellFormed(),
  },
  ["TextEncoder", "TextDecoder"],
);
