/** `Intl.Collator`, on ICU4X. */

import { loadNative } from "../../kernel/api.ts";
import { data } from "./intl/builtins.ts";
import { createEnumConverter, exposeClass, readOptions } from "./intl/constructor.ts";

type Comparator = (left: string, right: string) => number;

const { createComparator } = loadNative<{
  createComparator(tag: string, sensitivity: string, ignoresPunctuation: boolean): Comparator;
}>("collation");

const CASE_ORDERS = ["upper", "lower", "false"];
const OPTION_CONVERTERS = {
  usage: createEnumConverter("usage", ["sort", "search"]),
  collation: String,
  numeric: Boolean,
  caseFirst: createEnumConverter("caseFirst", CASE_ORDERS),
  sensitivity: createEnumConverter("sensitivity", ["base", "accent", "case", "variant"]),
  ignorePunctuation: Boolean,
};
/** ICU4X has no search collations. These languages tailor neither sorting nor searching. */
const SEARCHABLE_LANGUAGES = ["en", "fr", "id", "it", "ms", "nl", "pt"];

function getDefaultCollation(locale: string): string {
  if (!/^zh\b/.test(locale)) return "default";
  return /^zh-(Hant|TW|HK|MO)/.test(locale) ? "stroke" : "pinyin";
}

function resolveOptions(locales: unknown, rawOptions: unknown) {
  const { locale, extension } = data.resolveLocale(locales);
  const options = readOptions(rawOptions, OPTION_CONVERTERS);
  const language = locale.split("-")[0];
  if (options.usage === "search" && !SEARCHABLE_LANGUAGES.includes(language)) {
    throw new RangeError(`Intl.Collator does not support the usage "search" for the locale ${locale} in the sandbox`);
  }
  let keywords = "";
  const resolveKeyword = (key: string, option: unknown, isSupported: (value: string) => boolean) => {
    const keyword = data.getKeyword(extension, key)?.replace(/^$/, "true");
    const value = [option?.toString(), keyword].find((candidate) => candidate !== undefined && isSupported(candidate));
    if (value && value === keyword) keywords += value === "true" ? `-${key}` : `-${key}-${value}`;
    return value;
  };
  const hasCollation = (type: string) => (data.readSupportedValues().collations[language] ?? ["emoji", "eor"]).includes(type);
  const collation = resolveKeyword("co", options.collation, hasCollation) ?? getDefaultCollation(locale);
  const caseFirst = resolveKeyword("kf", options.caseFirst, (value) => CASE_ORDERS.includes(value));
  const numeric = resolveKeyword("kn", options.numeric, (value) => value === "true" || value === "false") === "true";
  return {
    locale: keywords ? `${locale}-u${keywords}` : locale,
    usage: options.usage ?? "sort",
    sensitivity: String(options.sensitivity ?? "variant"),
    ignorePunctuation: Boolean(options.ignorePunctuation ?? language === "th"),
    collation,
    numeric,
    caseFirst: caseFirst ?? (language === "da" || language === "mt" ? "upper" : "false"),
  };
}

class Collator {
  readonly #options: ReturnType<typeof resolveOptions>;
  readonly #compare: Comparator;

  constructor(locales?: unknown, options?: unknown) {
    const { locale, collation, caseFirst, numeric, sensitivity, ignorePunctuation } = (this.#options = resolveOptions(locales, options));
    const tag = `${locale.split("-u-")[0]}-u${collation === "default" ? "" : `-co-${collation}`}-kf-${caseFirst}-kn-${numeric}`;
    const compare = createComparator(tag, sensitivity, ignorePunctuation);
    this.#compare = (left, right) => compare(`${left}`, `${right}`);
  }

  static supportedLocalesOf(locales: unknown): string[] {
    return data.filterSupportedLocales(locales);
  }

  get compare(): Comparator {
    return this.#compare;
  }

  resolvedOptions(): object {
    return { ...this.#options };
  }
}

export default exposeClass<typeof Intl.Collator>("Collator", Collator);
