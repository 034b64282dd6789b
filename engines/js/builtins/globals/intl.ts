/** The `Intl` namespace. Each constructor is a builtin of its own, which loads on first use. */

import { data, loadIntlBuiltin } from "./intl/builtins.ts";

const BUILTIN_BY_CONSTRUCTOR = {
  DateTimeFormat: "date-time-format",
  NumberFormat: "number-format",
  Collator: "collator",
  PluralRules: "plural-rules",
  RelativeTimeFormat: "relative-time-format",
  ListFormat: "list-format",
  Locale: "locale",
  DisplayNames: "display-names",
  Segmenter: "segmenter",
  DurationFormat: "duration-format",
};
/** A date library can contain hundreds of literals that its user never selects. */
const MAX_PRELOADED_LOCALES = 4;
const MAX_PRELOADED_ZONES = 12;
/** A bare language counts only as a first argument, because "id" and "is" are common strings. */
const LOCALE_OR_ZONE_LITERAL =
  /["'`](?:[a-z]{2,3}(?:-[A-Z][a-z]{3}|-[A-Z]{2}|-419)+|[a-z]{2}(?<=(?:String|Format|Rules)\(...)|[A-Z][a-z]+\/[A-Z][\w/+-]+)["'`]/g;

const namespace = {};

function defineMember(name: string, value: unknown): void {
  Object.defineProperty(namespace, name, { value, configurable: true, writable: true });
}

function getCanonicalLocales(locales?: unknown): string[] {
  return data.canonicalizeLocales(locales);
}

function supportedValuesOf(key: string): string[] {
  const { values } = data.readSupportedValues();
  if (!Object.hasOwn(values, key)) throw new RangeError(`Invalid key : ${key}`);
  return key === "calendar" ? [...data.CALENDARS] : [...values[key]];
}

defineMember("getCanonicalLocales", getCanonicalLocales);
defineMember("supportedValuesOf", supportedValuesOf);
Object.defineProperty(namespace, Symbol.toStringTag, { value: "Intl", configurable: true });
for (const [name, builtin] of Object.entries(BUILTIN_BY_CONSTRUCTOR)) {
  const get = () => {
    const constructor = loadIntlBuiltin(builtin);
    defineMember(name, constructor);
    return constructor;
  };
  Object.defineProperty(namespace, name, { configurable: true, get, set: (value) => defineMember(name, value) });
}

export const Intl = namespace as typeof globalThis.Intl;

/** Returns the `literals` that `isSupported` accepts, or none if they exceed `maxCount`. */
function selectLiterals(literals: string[], maxCount: number, isSupported: (literal: string) => boolean): string[] {
  const selected = literals.filter(isSupported);
  return selected.length > maxCount ? [] : selected;
}

export function preload(code: string): void {
  const mentions = (...words: string[]) => words.some((word) => code.includes(word));
  if (mentions("toLocale", "localeCompare")) loadIntlBuiltin("methods");
  const usesDates = mentions("Intl.DateTimeFormat", "toLocaleString", "toLocaleDateString", "toLocaleTimeString");
  const usesNumbers = mentions("Intl.NumberFormat", "toLocaleString");
  if (mentions("localeCompare")) "a".localeCompare("b");
  const names = Object.keys(BUILTIN_BY_CONSTRUCTOR).filter((name) => mentions(`Intl.${name}`));
  for (const name of names) Reflect.get(namespace, name);
  if (!usesDates && !usesNumbers && !names.length) return;

  const literals = [...new Set(code.match(LOCALE_OR_ZONE_LITERAL))].map((literal) => literal.slice(1, -1));
  for (const locale of new Set(["en-US", ...selectLiterals(literals, MAX_PRELOADED_LOCALES, data.hasLocale)])) {
    if (usesNumbers) new Intl.NumberFormat(locale).format(1);
    if (usesDates) new Intl.DateTimeFormat(locale, { calendar: "gregory" }).format(0);
    if (usesDates && mentions("timeZoneName", "timeStyle")) data.readLocaleData("zone-names", locale);
    if (names.includes("PluralRules")) new Intl.PluralRules(locale);
    if (names.includes("RelativeTimeFormat")) new Intl.RelativeTimeFormat(locale);
    if (names.includes("ListFormat")) new Intl.ListFormat(locale);
  }
  if (usesDates) selectLiterals(literals, MAX_PRELOADED_ZONES, (literal) => literal.includes("/")).forEach((id) => data.findZone(id));
}
