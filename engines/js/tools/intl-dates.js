// Converts CLDR's Gregorian calendar to FormatJS's format. FormatJS's own copy is from a later CLDR than that of Node.js,
// in which common patterns differ, so it supplies only the remaining fields.

import { readCldrFile, readLocaleData } from "./intl-data.js";

/** @typedef {import("./intl-data.js").Json} Json */

const STYLES = ["full", "long", "medium", "short"];
/** The keys of CLDR's `appendItems` and `fields`, by the name of the option. */
const APPENDED_FIELDS = {
  era: ["Era", "era"],
  year: ["Year", "year"],
  month: ["Month", "month"],
  weekday: ["Day-Of-Week", "weekday"],
  day: ["Day", "day"],
  hour: ["Hour", "hour"],
  minute: ["Minute", "minute"],
  second: ["Second", "second"],
  timeZoneName: ["Timezone", "zone"],
};

/**
 * @param {Json} object
 * @param {(value: Json, key: string) => unknown} convert
 */
const mapValues = (object, convert) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, convert(value, key)]));
const selectStyles = (/** @type {Json} */ patterns) =>
  Object.fromEntries(STYLES.map((style) => [style, patterns[style]._value ?? patterns[style]]));
const convertWidths = (/** @type {Json} */ names) => ({ narrow: names.narrow, short: names.abbreviated, long: names.wide });
const listNames = (/** @type {Json} */ names) => mapValues(convertWidths(names), Object.values);
/** Drops variants, and skeletons with a field that no option selects. */
const selectSkeletons = (/** @type {Json} */ formats) =>
  Object.fromEntries(Object.entries(formats).filter(([skeleton]) => /^(?!.*ddd)[GyMEcdBhHmsv]+$/.test(skeleton)));

/** @param {string} locale */
function readDayPeriodRules(locale) {
  const { dayPeriodRuleSet } = readCldrFile("cldr-core/supplemental/dayPeriods.json").supplemental;
  const parseTime = (/** @type {string | undefined} */ time) => time && Number(time.split(":")[0]) * 3_600_000;
  const rules = Object.entries(dayPeriodRuleSet[locale] ?? dayPeriodRuleSet[locale.split("-")[0]] ?? {});
  // ICU never prints "midnight", which is ambiguous.
  return rules
    .filter(([name]) => name !== "midnight")
    .map(([name, { _at, _from, _before }]) => ({ name, at: parseTime(_at), from: parseTime(_from), before: parseTime(_before) }));
}

/**
 * @param {Json} calendar
 * @param {Json} formatJs
 * @param {string} locale
 */
function convertSymbols({ months, days, dayPeriods, eras }, { nu, hc }, locale) {
  const { calendar, numberingSystem } = new Intl.DateTimeFormat(locale).resolvedOptions();
  const [hourCycle, hourCycle12, hourCycle24] = [undefined, true, false].map(
    (hour12) => new Intl.DateTimeFormat(locale, { hour: "numeric", hour12 }).resolvedOptions().hourCycle,
  );
  const eraNames = { narrow: eras.eraNarrow, short: eras.eraAbbr, long: eras.eraNames };
  return {
    dayPeriodRules: readDayPeriodRules(locale),
    ...{ hourCycle, hourCycle12, hourCycle24, hc },
    // The first element is the default.
    nu: [...new Set([numberingSystem, ...nu])],
    ca: [calendar],
    am: dayPeriods.format.abbreviated.am,
    pm: dayPeriods.format.abbreviated.pm,
    dayPeriods: convertWidths(dayPeriods.format),
    weekday: listNames(days.format),
    weekdayStandalone: listNames(days["stand-alone"]),
    month: listNames(months.format),
    monthStandalone: listNames(months["stand-alone"]),
    era: mapValues(eraNames, (names) => ({ BC: names[0], AD: names[1] })),
  };
}

/**
 * @param {Json} dateTimeFormats
 * @param {Json} formatJs
 */
function convertIntervals({ availableFormats, intervalFormats }, formatJs) {
  const convertRanges = (/** @type {Json} */ ranges, /** @type {string} */ skeleton) => {
    // FormatJS adds the pattern for times on different dates.
    const date = formatJs.intervalFormats[skeleton]?.date?.replaceAll(formatJs.formats.gregory.yMd, availableFormats.yMd);
    return { ...Object.fromEntries(Object.entries(ranges).filter(([field]) => field.length === 1)), ...(date && { date }) };
  };
  const { intervalFormatFallback } = intervalFormats;
  const { dates, times } = formatJs.intervalFormatTemplates;
  return {
    intervalFormats: { ...mapValues(selectSkeletons(intervalFormats), convertRanges), intervalFormatFallback },
    intervalFormatTemplates: {
      dates: dates.map((/** @type {string[]} */ [skeleton, pattern, ...rest]) => [skeleton, availableFormats[skeleton] ?? pattern, ...rest]),
      times,
    },
  };
}

/**
 * @param {Json} cldrNames
 * @param {Json} formatJsNames
 * @param {Map<string, string[]>} aliasesByZone
 */
function convertZoneNames(cldrNames, formatJsNames, aliasesByZone) {
  const convertNames = (/** @type {Json} */ { long, short } = {}) => ({
    longStandard: long?.standard,
    longDaylight: long?.daylight,
    shortStandard: short?.standard,
    shortDaylight: short?.daylight,
    longGeneric: long?.generic,
    shortGeneric: short?.generic,
  });
  const zones = [...aliasesByZone].map(([zone, aliases]) => {
    // Unless the locale has an abbreviation for the zone, this name has the form "Germany Time".
    const location = [zone, ...aliases].map((id) => formatJsNames[id]?.shortGeneric).find(Boolean);
    const names = (zone === "UTC" ? "Etc/UTC" : zone).split("/").reduce((parent, key) => parent?.[key], cldrNames.zone);
    return { ...convertNames(names), location };
  });
  // `zones` is keyed by index, because the identifiers would be a third of each file.
  const names = { zones: { ...zones }, metazones: mapValues(cldrNames.metazone ?? {}, convertNames) };
  return JSON.parse(JSON.stringify(names, (_, value) => (value === "∅∅∅" ? undefined : value)));
}

/**
 * Returns the data of `locale` for `Intl.DateTimeFormat`, by area.
 * @param {string} locale
 * @param {Map<string, string[]>} aliasesByZone
 * @param {string} decimalSeparator
 */
export function readDateAreas(locale, aliasesByZone, decimalSeparator) {
  const readDates = (/** @type {string} */ name) => readCldrFile(`cldr-dates-full/main/${locale}/${name}.json`).main[locale].dates;
  const { gregorian } = readDates("ca-gregorian").calendars;
  const { timeZoneNames } = readDates("timeZoneNames");
  const { fields } = readDates("dateFields");
  const formatJs = readLocaleData("datetimeformat", locale);
  const { dateTimeFormats } = gregorian;
  const { dateFormat, timeFormat, dateTimeFormat, dateTimeFormatAtTime, intervalFormats, intervalFormatTemplates } =
    formatJs.calendarData.iso8601;
  const gregory = {
    dateFormat: selectStyles(gregorian.dateFormats),
    timeFormat: selectStyles(gregorian.timeFormats),
    dateTimeFormat: selectStyles(dateTimeFormats),
    dateTimeFormatAtTime: selectStyles(gregorian["dateTimeFormats-atTime"].standard),
    skeletons: mapValues(selectSkeletons(dateTimeFormats.availableFormats), (pattern) => pattern._value ?? pattern),
  };
  // FormatJS appends skeletons of its own, starting with the patterns of the styles.
  const isoEntries = Object.entries(formatJs.formats.iso8601);
  const isoSkeletons = selectSkeletons(Object.fromEntries(isoEntries.slice(0, isoEntries.findIndex(([skeleton]) => skeleton.includes(" ")))));
  const quoteName = (/** @type {string} */ field) => `'${fields[field].displayName.replaceAll("'", "''")}'`;
  return {
    dates: {
      symbols: { ...convertSymbols(gregorian, formatJs, locale), gmtFormat: timeZoneNames.gmtFormat, hourFormat: timeZoneNames.hourFormat },
      calendars: { gregory, iso8601: { dateFormat, timeFormat, dateTimeFormat, dateTimeFormatAtTime, skeletons: isoSkeletons } },
      appendPatterns: mapValues(APPENDED_FIELDS, ([item, field]) => dateTimeFormats.appendItems[item].replace("{2}", quoteName(field))),
      decimalSeparator,
    },
    intervals: { gregory: convertIntervals(dateTimeFormats, formatJs), iso8601: { intervalFormats, intervalFormatTemplates } },
    "zone-names": convertZoneNames(timeZoneNames, formatJs.timeZoneName, aliasesByZone),
  };
}
