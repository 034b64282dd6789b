/** `Intl.DateTimeFormat`. Instances with equal arguments share a formatter, because date libraries construct one per call. */

import { requireBuiltin } from "../../kernel/api.ts";
import { data } from "./intl/builtins.ts";
import { exposeClass, type Options, readOptions } from "./intl/constructor.ts";
import { getFormatter } from "./intl/date-formatter.ts";
import { OPTION_CONVERTERS } from "./intl/date-options.ts";

type Time = Date | number;

const isTemporal = (value: unknown) => typeof value === "object" && String(Reflect.get(value ?? {}, Symbol.toStringTag)).startsWith("Temporal.");

/** Node.js prints CLDR's narrow no-break spaces as spaces. */
const replaceSpaces = (text: string) => text.replaceAll("\u202f", " ");

function replaceSpacesInParts<Part extends { value: string }>(parts: Part[]): Part[] {
  for (const part of parts) part.value = replaceSpaces(part.value);
  return parts;
}

class DateTimeFormat {
  readonly #tag: string;
  readonly #options: Options;
  readonly #formatter: ReturnType<typeof getFormatter>;
  #temporalFormatter: Intl.DateTimeFormat | undefined;
  #format: ((time?: Time) => string) | undefined;

  constructor(locales?: unknown, options?: unknown) {
    const { locale, extension } = data.resolveLocale(locales);
    this.#tag = locale + extension;
    this.#options = readOptions(options, OPTION_CONVERTERS);
    this.#formatter = getFormatter(locale, extension, this.#options);
  }

  static supportedLocalesOf(locales: unknown): string[] {
    return data.filterSupportedLocales(locales, "dates");
  }

  #selectFormatter(time: unknown, isRange = false): Intl.DateTimeFormat {
    if (!isTemporal(time)) return this.#formatter.select(time, isRange);
    const temporal = requireBuiltin<{ default: { DateTimeFormat: typeof Intl.DateTimeFormat } }>("globals/temporal").default;
    return (this.#temporalFormatter ??= new temporal.DateTimeFormat(this.#tag, this.#options));
  }

  get format(): (time?: Time) => string {
    return (this.#format ??= (time) => replaceSpaces(this.#selectFormatter(time).format(time)));
  }

  formatToParts(time?: Time): Intl.DateTimeFormatPart[] {
    return replaceSpacesInParts(this.#selectFormatter(time).formatToParts(time));
  }

  formatRange(start: Time, end: Time): string {
    return replaceSpaces(this.#selectFormatter(start, true).formatRange(start, end));
  }

  formatRangeToParts(start: Time, end: Time): Intl.DateTimeRangeFormatPart[] {
    return replaceSpacesInParts(this.#selectFormatter(start, true).formatRangeToParts(start, end));
  }

  resolvedOptions(): Intl.ResolvedDateTimeFormatOptions {
    return this.#formatter.resolveOptions();
  }
}

export default exposeClass<typeof Intl.DateTimeFormat>("DateTimeFormat", DateTimeFormat);
