import { getCanonicalLocales } from "@formatjs/intl-getcanonicallocales";

export default function canonicalizeLocales(locales: unknown): string[] {
  // The polyfill does not recognize an `Intl.Locale` from another bundle.
  const convertLocale = (value: unknown) => (Object.prototype.toString.call(value) === "[object Intl.Locale]" ? String(value) : value);
  return getCanonicalLocales((Array.isArray(locales) ? locales.map(convertLocale) : convertLocale(locales)) as string[]);
}
