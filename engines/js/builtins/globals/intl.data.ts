/** Resolves locales and time zones, and reads their data from the resources of `tools/intl-resources.js`. */

import { readResource, requireBuiltin } from "../../kernel/api.ts";
import { memoize } from "./intl/memoize.ts";

export interface ResolvedLocale {
  /** The locale that `resolvedOptions` reports, without extensions. */
  locale: string;
  /** The requested Unicode extension, such as `-u-nu-arab`, or "". */
  extension: string;
}

export interface Zone {
  index: number;
  name: string;
  /** Each transition's time and offset in seconds, and whether it starts daylight time. The first time is null. */
  rows: [number | null, number, number][];
  /** The rule after the last transition. */
  future?: object;
  /** The start and the end in milliseconds, and the name, of each CLDR metazone that the zone has belonged to. */
  metazones: [number, number, string][];
}

const DEFAULT_LOCALE = "en-US";
const CALENDARS = ["gregory", "iso8601"];
const RESOURCE_BY_AREA: Record<string, string> = { intervals: "dates", relative: "text", lists: "text", plurals: "text" };
/** A known locale with one of these extensions is canonical, so the large table of aliases need not load. */
const CANONICAL_EXTENSION = /-u(?=-)(-ca-(gregory|iso8601))?(-hc-h\d\d)?(-nu-latn)?$/;

const readText = memoize(readResource);
const parseResource = memoize((name: string) => JSON.parse(readResource(name) ?? ""));
/** Maps each locale of Node.js to the locale that has its data, or to "" if there is none. */
const dataLocales: Record<string, string> = parseResource("intl/locales");

function canonicalizeLocales(locales: unknown): string[] {
  if (locales === undefined) return [];
  const tags = Array.isArray(locales) ? locales : [locales];
  const isCanonical = (tag: unknown) => typeof tag === "string" && Object.hasOwn(dataLocales, tag.replace(CANONICAL_EXTENSION, ""));
  if (tags.every(isCanonical)) return [...new Set(tags)];
  return requireBuiltin<{ default: (locales: unknown) => string[] }>("globals/intl/canonical-locales").default(locales);
}

function findAvailableLocale(tag: string): string | undefined {
  for (let prefix = tag; prefix; prefix = prefix.slice(0, Math.max(prefix.lastIndexOf("-"), 0))) {
    if (Object.hasOwn(dataLocales, prefix)) return prefix;
  }
  return undefined;
}

/** Selects the locale that Node.js would, whether or not its data is included. */
function resolveLocale(locales: unknown): ResolvedLocale {
  for (const tag of canonicalizeLocales(locales)) {
    const locale = findAvailableLocale(tag);
    if (locale) return { locale, extension: /-u(-[a-z0-9]{2,})+/.exec(tag.split("-x-")[0])?.[0] ?? "" };
  }
  return { locale: DEFAULT_LOCALE, extension: "" };
}

/** Returns the value of the keyword `key` in a Unicode extension. */
function getKeyword(extension: string, key: string): string | undefined {
  return extension ? new RegExp(`-${key}((?:-[a-z0-9]{3,})*)(?:-|$)`).exec(extension)?.[1].slice(1) : undefined;
}

function findLine(area: string, dataLocale: string): string | undefined {
  const text = readText(`intl/${RESOURCE_BY_AREA[area] ?? area}/${dataLocale.split("-")[0]}`) ?? "";
  const prefix = `\n${area}/${dataLocale} `;
  const index = text.indexOf(prefix);
  return index < 0 ? undefined : text.slice(index + prefix.length, text.indexOf("\n", index + 1));
}

/** Applies a JSON merge patch without modifying `base`. */
function applyPatch(base: unknown, patch: unknown): unknown {
  if (base?.constructor !== Object || patch?.constructor !== Object) return patch;
  const result: Record<string, unknown> = { ...base };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else result[key] = applyPatch(result[key], value);
  }
  return result;
}

const parseLocaleData = memoize((area: string, dataLocale: string): unknown => {
  const line = findLine(area, dataLocale);
  if (line === undefined) return undefined;
  const parent = line.slice(0, line.indexOf(" "));
  const value = JSON.parse(line.slice(parent.length));
  return parent ? applyPatch(parseLocaleData(area, parent), value) : value;
});

/** `locale` is a result of `resolveLocale`. */
function readLocaleData<Data>(area: string, locale: string): Data {
  const data = dataLocales[locale] && parseLocaleData(area, dataLocales[locale]);
  if (!data) throw new RangeError(`Intl has no ${area} data for the locale ${locale} in the sandbox`);
  return data as Data;
}

/** Without `area`, it includes the locales that have no data. */
function filterSupportedLocales(locales: unknown, area?: string): string[] {
  return canonicalizeLocales(locales).filter((tag) => {
    const locale = findAvailableLocale(tag);
    return locale && (!area || (dataLocales[locale] && findLine(area, dataLocales[locale])));
  });
}

const parseZone = memoize((index: number): Zone => {
  const { groupSize } = parseResource("intl/zones/index");
  const lines = readText(`intl/zones/${Math.floor(index / groupSize)}`)?.split("\n") ?? [];
  return { index, ...JSON.parse(lines[index % groupSize]) };
});

function findZone(id: string): Zone | undefined {
  const { indexes } = parseResource("intl/zones/index");
  return Object.hasOwn(indexes, id.toLowerCase()) ? parseZone(indexes[id.toLowerCase()]) : undefined;
}

export default {
  CALENDARS,
  canonicalizeLocales,
  filterSupportedLocales,
  findZone,
  getKeyword,
  hasLocale: (tag: string) => Object.hasOwn(dataLocales, tag) && dataLocales[tag] !== "",
  readLocaleData,
  readSupportedValues: (): Record<"values" | "collations", Record<string, string[]>> => parseResource("intl/values"),
  resolveLocale,
};
