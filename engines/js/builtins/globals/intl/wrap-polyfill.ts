/** Makes a FormatJS constructor resolve locales as Node.js does, and load their data on demand. */

import { data } from "./builtins.ts";

interface Polyfill {
  new (locale: string, options: unknown): object;
  prototype: { resolvedOptions(): { locale: string } };
  localeData: Record<string, unknown>;
  __addLocaleData?(entry: { locale: string; data: unknown }): void;
}

interface Settings {
  /** Names the locale data, if the polyfill needs any. */
  area?: string;
  /** Converts the stored data to the polyfill's format. */
  convertData?(localeData: never): unknown;
  /** Whether to pass the polyfill the locale of the plural rules, with the data of the requested locale. */
  usesPluralLocale?: boolean;
}

function getPluralLocale(locale: string): string {
  return /^pt-(?!BR)/.test(locale) ? "pt-PT" : locale.split("-")[0];
}

export function wrapPolyfill<Constructor>(constructor: object, { area, convertData, usesPluralLocale }: Settings = {}): Constructor {
  const polyfill = constructor as Polyfill;
  const registeredData = new Map<string, unknown>();
  const substitutedLocales = new WeakMap<object, string>();

  const loadData = (locale: string, polyfillLocale: string) => {
    if (!area) return;
    if (registeredData.has(locale)) return void (polyfill.localeData[polyfillLocale] = registeredData.get(locale));
    const localeData = data.readLocaleData(area, locale);
    polyfill.__addLocaleData?.({ locale: polyfillLocale, data: convertData ? convertData(localeData as never) : localeData });
    registeredData.set(locale, polyfill.localeData[polyfillLocale]);
  };
  const createInstance = ([locales, options]: unknown[], callPolyfill: (parameters: unknown[]) => object) => {
    const { locale, extension } = data.resolveLocale(locales);
    const polyfillLocale = usesPluralLocale ? getPluralLocale(locale) : locale;
    loadData(locale, polyfillLocale);
    // The locale is already resolved, and the polyfill's default matcher is slow.
    const isObject = options === undefined || (typeof options === "object" && options !== null);
    const instance = callPolyfill([polyfillLocale + extension, isObject ? { __proto__: options ?? null, localeMatcher: "lookup" } : options]);
    if (polyfillLocale !== locale) substitutedLocales.set(instance, locale);
    return instance;
  };
  const wrapper: Polyfill = new Proxy(polyfill, {
    apply: (_, receiver, parameters) => createInstance(parameters, (converted) => Reflect.apply(polyfill, receiver, converted)),
    construct: (_, parameters, newTarget) => createInstance(parameters, (converted) => Reflect.construct(polyfill, converted, newTarget)),
  });

  const { resolvedOptions } = polyfill.prototype;
  polyfill.prototype.resolvedOptions = function () {
    const options = resolvedOptions.call(this);
    const locale = substitutedLocales.get(this);
    return locale ? { ...options, locale: options.locale.replace(getPluralLocale(locale), locale) } : options;
  };
  const supportedLocalesOf = (locales: unknown) => data.filterSupportedLocales(locales, area);
  Object.defineProperty(polyfill, "supportedLocalesOf", { value: supportedLocalesOf });
  Object.defineProperty(polyfill.prototype, "constructor", { value: wrapper });
  return wrapper as Constructor;
}
