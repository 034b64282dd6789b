/** Converts the options of `Intl.DateTimeFormat` to a pattern. */

import { createEnumConverter, type Options } from "./constructor.ts";
import { type CalendarPatterns, joinPatterns, matchSkeleton, parseFields, PATTERN_TOKEN, type PatternContext } from "./date-patterns.ts";

const HOUR_LETTERS: Record<string, string> = { h11: "K", h12: "h", h23: "H", h24: "k" };
const STYLES = ["full", "long", "medium", "short"];
const createTextRuns = (letter: string) => ({ short: letter.repeat(3), long: letter.repeat(4), narrow: letter.repeat(5) });
const createNumericRuns = (letter: string) => ({ numeric: letter, "2-digit": letter.repeat(2) });

/** The skeleton of each value of each component. `j` stands for the letter of the hour cycle. */
const RUNS_BY_COMPONENT: Record<string, Record<string, string>> = {
  weekday: createTextRuns("E"),
  era: createTextRuns("G"),
  year: createNumericRuns("y"),
  month: { ...createNumericRuns("M"), ...createTextRuns("M") },
  day: createNumericRuns("d"),
  dayPeriod: { ...createTextRuns("B"), short: "B" },
  hour: createNumericRuns("j"),
  minute: createNumericRuns("m"),
  second: createNumericRuns("s"),
  fractionalSecondDigits: { 1: "S", 2: "SS", 3: "SSS" },
  timeZoneName: { short: "z", long: "zzzz", shortOffset: "O", longOffset: "OOOO", shortGeneric: "v", longGeneric: "vvvv" },
};

export const OPTION_CONVERTERS = {
  calendar: String,
  numberingSystem: String,
  hour12: Boolean,
  hourCycle: createEnumConverter("hourCycle", Object.keys(HOUR_LETTERS)),
  timeZone: String,
  ...Object.fromEntries(Object.entries(RUNS_BY_COMPONENT).map(([name, runs]) => [name, createEnumConverter(name, Object.keys(runs))])),
  dateStyle: createEnumConverter("dateStyle", STYLES),
  timeStyle: createEnumConverter("timeStyle", STYLES),
};

export function resolveHourCycle(options: Options, keyword: string | undefined, symbols: Record<string, unknown>): string {
  if (options.hour12 !== undefined) return String(options.hour12 ? symbols.hourCycle12 : symbols.hourCycle24);
  return String(options.hourCycle ?? (keyword && Object.hasOwn(HOUR_LETTERS, keyword) ? keyword : symbols.hourCycle));
}

export function createSkeleton(options: Options, hourCycle: string): string {
  const runs = Object.entries(RUNS_BY_COMPONENT).map(([name, runsByValue]) => runsByValue[String(options[name])] ?? "");
  const skeleton = runs.join("").replaceAll("j", HOUR_LETTERS[hourCycle]);
  return /[^GzOv]/.test(skeleton) ? skeleton : `yMd${skeleton}`;
}

export function selectPattern(options: Options, hourCycle: string, patterns: CalendarPatterns, context: PatternContext): string {
  if (!options.dateStyle && !options.timeStyle) return matchSkeleton(context, createSkeleton(options, hourCycle));
  const datePattern = patterns.dateFormat[String(options.dateStyle)];
  const timePattern = patterns.timeFormat[String(options.timeStyle)];
  if (!timePattern) return datePattern;
  const pattern = datePattern ? joinPatterns(context.connectors[String(options.dateStyle)], timePattern, datePattern) : timePattern;
  const hourLetter = HOUR_LETTERS[hourCycle];
  if (parseFields(timePattern).hour[0] === hourLetter) return pattern;
  const runs = pattern.match(PATTERN_TOKEN)?.filter((run) => !"'abB".includes(run[0])) ?? [];
  return matchSkeleton(context, runs.join("").replace(/[hHkK]/g, hourLetter));
}
