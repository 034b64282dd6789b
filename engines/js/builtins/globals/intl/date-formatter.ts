/** Creates FormatJS formatters, each from locale data that contains only the pattern that it needs. */

import { restoreGlobals } from "./polyfill-scope.ts";
import { DateTimeFormat } from "@formatjs/intl-datetimeformat";
import { data } from "./builtins.ts";
import type { Options } from "./constructor.ts";
import { createNumberFormat, IntegerFormat } from "./date-digits.ts";
import { createSkeleton, resolveHourCycle, selectPattern } from "./date-options.ts";
import { type CalendarPatterns, listCandidates, parseFields } from "./date-patterns.ts";
import { loadZone, transitionsByZone } from "./date-zones.ts";
import { memoize } from "./memoize.ts";

restoreGlobals({ NumberFormat: IntegerFormat });

interface DateData {
  symbols: Record<string, unknown> & { ca: string[]; nu: string[] };
  calendars: Record<string, CalendarPatterns>;
  appendPatterns: Record<string, string>;
  decimalSeparator: string;
}

interface IntervalData {
  intervalFormats: object;
  /** Each starts with a skeleton and its pattern. */
  intervalFormatTemplates?: Record<"dates" | "times", string[][]>;
}

const polyfill = DateTimeFormat as unknown as {
  new (locale: string, options: object): Intl.DateTimeFormat;
  __addLocaleData(entry: object): void;
  tzData: Record<string, unknown>;
};
polyfill.tzData = transitionsByZone;

const repeatForStyles = (pattern: string) => ({ full: pattern, long: pattern, medium: pattern, short: pattern });
const getCandidates = memoize((locale: string, calendar: string) =>
  listCandidates(data.readLocaleData<DateData>("dates", locale).calendars[calendar]),
);
/** The names of the zone that is about to be formatted. The data of all locales refers to this object. */
const timeZoneName: Record<string, unknown> = {};

function resolveCalendar(locale: string, candidates: (string | undefined)[]): string {
  // Node.js ignores a calendar that it does not know.
  const isKnown = (name: string) =>
    data.CALENDARS.includes(name) || name.startsWith("islamic") || data.readSupportedValues().values.calendar.includes(name);
  const calendar = candidates.find((name) => name && isKnown(name)) ?? "";
  if (data.CALENDARS.includes(calendar)) return calendar;
  throw new RangeError(`Intl.DateTimeFormat has no calendar ${calendar} (locale ${locale}) in the sandbox. Set calendar: "gregory"`);
}

/** Drops the templates for other fields, because FormatJS expands every pair of a date and a time. */
function selectIntervals(locale: string, calendar: string, pattern: string): IntervalData {
  const calendars = data.readLocaleData<Record<string, IntervalData>>("intervals", locale);
  const { intervalFormats, intervalFormatTemplates: templates } = calendars[calendar];
  const fields = parseFields(pattern);
  const isRelevant = ([, template]: string[]) => Object.keys(parseFields(template)).every((name) => name in fields);
  const intervalFormatTemplates = templates && { dates: templates.dates.filter(isRelevant), times: templates.times.filter(isRelevant) };
  return { intervalFormats, intervalFormatTemplates };
}

export const getFormatter = memoize((locale: string, extension: string, options: Options) => {
  const { symbols, calendars, appendPatterns, decimalSeparator } = data.readLocaleData<DateData>("dates", locale);
  const [calendarKeyword, hourCycleKeyword, digitsKeyword] = ["ca", "hc", "nu"].map((key) => data.getKeyword(extension, key));
  const calendar = resolveCalendar(locale, [options.calendar?.toString().toLowerCase(), calendarKeyword, symbols.ca[0]]);
  const hourCycle = resolveHourCycle(options, hourCycleKeyword, symbols);
  const numberingSystem = [options.numberingSystem, digitsKeyword].map(String).find((name) => symbols.nu.includes(name)) ?? symbols.nu[0];
  const usesLocalSeparator = options.fractionalSecondDigits && numberingSystem !== "latn";
  const patterns = calendars[calendar];
  const pattern = selectPattern(options, hourCycle, patterns, {
    get candidates() {
      return getCandidates(locale, calendar);
    },
    connectors: patterns.dateTimeFormatAtTime,
    appendPatterns,
    decimalSeparator: usesLocalSeparator ? createNumberFormat(locale, numberingSystem).formatToParts(1.5)[1].value : decimalSeparator,
  });
  const zone = loadZone(String(options.timeZone ?? "UTC"));
  const hasZoneName = "timeZoneName" in parseFields(pattern);

  const createPolyfill = (overrides: object, formatMatcher: string) => {
    polyfill.__addLocaleData({ locale, data: { ...symbols, ca: [...data.CALENDARS], timeZoneName, ...overrides } });
    return new polyfill(locale + extension, { ...options, calendar, timeZone: zone.key, localeMatcher: "lookup", formatMatcher });
  };
  const createFormats = (formats: object) => ({ gregory: formats, iso8601: formats });
  const createStyles = (style: unknown) => ({ ...repeatForStyles(""), [String(style)]: pattern });
  // With the basic matcher, FormatJS keeps the widths of the pattern.
  const instant = createPolyfill(
    {
      dateFormat: createStyles(options.dateStyle),
      timeFormat: createStyles(options.timeStyle),
      dateTimeFormat: repeatForStyles("{0}"),
      formats: createFormats({ [pattern]: pattern }),
      intervalFormats: { intervalFormatFallback: "{0} – {1}" },
    },
    "basic",
  );

  let range: Intl.DateTimeFormat | undefined;
  const getRangeFormatter = () => {
    const hasStyle = options.dateStyle || options.timeStyle;
    const formats = createFormats(hasStyle ? patterns.skeletons : { [createSkeleton(options, hourCycle)]: pattern });
    return (range ??= createPolyfill({ ...patterns, formats, ...selectIntervals(locale, calendar, pattern) }, hasStyle ? "best fit" : "basic"));
  };
  const select = (time: unknown, isRange: boolean) => {
    if (hasZoneName) timeZoneName[zone.key] = zone.getNames?.(locale, time === undefined ? Date.now() : Number(time));
    return isRange ? getRangeFormatter() : instant;
  };
  return { select, resolveOptions: () => ({ ...instant.resolvedOptions(), timeZone: zone.name }) };
});
