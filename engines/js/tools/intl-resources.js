// Generates the locale data and the time zone data that `builtins/globals/intl/` reads.

import { isDeepStrictEqual } from "node:util";
import { listDataLocales, readCldrFile, readLocaleData } from "./intl-data.js";
import { readDateAreas } from "./intl-dates.js";
import { readZones } from "./intl-zones.js";

/** @typedef {import("./intl-data.js").Json} Json */

/** `Intl.DisplayNames` supports only these languages, because its data is as large as all the rest. */
const PRIMARY_LANGUAGES = "ar cs da de el en es fi fr he hi hu id it ja ko nb nl no pl pt ro ru sv th tr uk vi zh".split(" ");
const OTHER_LANGUAGES =
  "af am az be bg bn bs ca cy et eu fa fil ga gl gu hr hy is ka kk km kn lt lv mk ml mn mr ms mt my ne nn pa si sk sl sq sr sw ta te ur uz";
const LANGUAGES = [...PRIMARY_LANGUAGES, ...OTHER_LANGUAGES.split(" ")].sort();
/** Locales that others of their language inherit from. */
const PARENT_LOCALES = ["en-001", "es-419", "pt-PT", "sr-Latn", "zh-Hant", "zh-Hant-HK"];
/** Small areas share a resource. */
const RESOURCE_BY_AREA = { intervals: "dates", relative: "text", lists: "text", plurals: "text" };

const getLanguage = (/** @type {string} */ tag) => tag.split("-")[0];

/**
 * Maps each locale of Node.js to the locale that has its data, or to "" if its language is not included.
 * @param {string[]} dataLocales
 */
function createLocaleIndex(dataLocales) {
  const tags = dataLocales.flatMap((tag) => {
    const { language, script, region } = new Intl.Locale(tag).maximize();
    return script && region ? [tag, `${language}-${region}`, `${language}-${script}-${region}`] : [tag];
  });
  const nodeTags = [...new Set(tags)].filter((tag) => new Intl.NumberFormat(tag, { localeMatcher: "lookup" }).resolvedOptions().locale === tag);
  const entries = nodeTags.sort().map((tag) => {
    const { language, script, region } = new Intl.Locale(tag).maximize();
    const candidates = [tag, `${language}-${script}-${region}`, `${language}-${script}`, language];
    return [tag, LANGUAGES.includes(language) ? candidates.find((candidate) => dataLocales.includes(candidate)) : ""];
  });
  return Object.fromEntries(entries);
}

/**
 * Returns a JSON merge patch (RFC 7396), or undefined if the values are equal.
 * @param {Json} base
 * @param {Json} value
 * @returns {Json}
 */
function createPatch(base, value) {
  if (base?.constructor !== Object || value?.constructor !== Object) return isDeepStrictEqual(base, value) ? undefined : (value ?? null);
  const entries = Object.keys({ ...value, ...base }).map((key) => [key, createPatch(base[key], value[key])]);
  const changes = entries.filter(([, patch]) => patch !== undefined);
  return changes.length ? Object.fromEntries(changes) : undefined;
}

/**
 * Each line of a resource is `AREA/LOCALE PARENT JSON`, where JSON is a patch unless PARENT is empty.
 * @param {string} language
 * @param {string[]} locales
 * @param {(locale: string) => Record<string, Json>} readData
 */
function createLanguageResources(language, locales, readData) {
  /** @type {Map<string, Record<string, Json>>} */
  const parents = new Map();
  /** @type {Record<string, string>} */
  const resources = {};
  const parentLocales = [language, ...PARENT_LOCALES.filter((locale) => locales.includes(locale))];
  for (const locale of new Set([...parentLocales, ...locales])) {
    const areas = readData(locale);
    for (const [area, data] of Object.entries(areas)) {
      const patches = [...parents].map(([parent, base]) => `${parent} ${JSON.stringify(createPatch(base[area], data) ?? {})}`);
      const shortest = patches.sort((left, right) => left.length - right.length)[0] ?? ` ${JSON.stringify(data)}`;
      const name = `intl/${Reflect.get(RESOURCE_BY_AREA, area) ?? area}/${language}`;
      resources[name] = `${resources[name] ?? "\n"}${area}/${locale} ${shortest}\n`;
    }
    if (parentLocales.includes(locale)) parents.set(locale, areas);
  }
  return Object.entries(resources);
}

/**
 * Returns FormatJS's data with the symbols of the CLDR version that Node.js has.
 * @param {string} locale
 */
function readNumberData(locale) {
  const data = readLocaleData("numberformat", locale);
  const readCldr = (/** @type {string} */ name) => readCldrFile(`cldr-numbers-full/main/${locale}/${name}.json`).main[locale].numbers;
  const numbers = readCldr("numbers");
  for (const [system, symbols] of Object.entries(data.numbers.symbols)) Object.assign(symbols, numbers[`symbols-numberSystem-${system}`]);
  for (const [code, { symbol = code, "symbol-alt-narrow": narrow = symbol }] of Object.entries(readCldr("currencies").currencies)) {
    if (data.currencies[code]) Object.assign(data.currencies[code], { symbol, narrow });
  }
  data.nu = data.numbers.nu = [...new Set([new Intl.NumberFormat(locale).resolvedOptions().numberingSystem, ...data.nu])];
  return data;
}

/** The values of `Intl.supportedValuesOf`, and the collation types of each language that has more than the common ones. */
function listSupportedValues() {
  const keys = /** @type {const} */ (["collation", "currency", "numberingSystem", "timeZone", "unit", "calendar"]);
  const collations = LANGUAGES.map((language) => /** @type {const} */ ([language, new Intl.Locale(language).getCollations()]));
  return {
    values: Object.fromEntries(keys.map((key) => [key, Intl.supportedValuesOf(key)])),
    collations: Object.fromEntries(collations.filter(([, types]) => types.length > 2)),
  };
}

/** @returns {Generator<string[]>} pairs of a name and a text */
export function* generateIntlResources() {
  const { aliasesByZone, resources } = readZones();
  yield* resources;
  const localeIndex = createLocaleIndex(listDataLocales("numberformat"));
  yield ["intl/locales", JSON.stringify(localeIndex)];
  yield ["intl/values", JSON.stringify(listSupportedValues())];

  const pluralLocales = listDataLocales("pluralrules");
  const dataLocales = [...new Set(Object.values(localeIndex))];
  for (const language of LANGUAGES) {
    const locales = dataLocales.filter((locale) => getLanguage(locale) === language);
    yield* createLanguageResources(language, locales, (locale) => {
      const inheritsFromPortugal = language === "pt" && locale !== "pt";
      const plurals = readLocaleData("pluralrules", inheritsFromPortugal ? "pt-PT" : pluralLocales.includes(locale) ? locale : language);
      const numbers = readNumberData(locale);
      return {
        numbers,
        ...readDateAreas(locale, aliasesByZone, numbers.numbers.symbols.latn.decimal),
        plurals: { ...plurals, fn: String(plurals.fn).replace(/^ +/gm, "") },
        relative: readLocaleData("relativetimeformat", locale),
        lists: readLocaleData("listformat", locale),
        ...(PRIMARY_LANGUAGES.includes(language) && { "display-names": readLocaleData("displaynames", locale) }),
      };
    });
  }
}
