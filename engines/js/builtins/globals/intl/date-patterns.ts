/**
 * Matches a skeleton to a locale's patterns, as UTS #35 specifies and ICU implements. FormatJS's own matcher first parses
 * about 2,000 patterns per locale, which takes seconds in the interpreter.
 */

export type Styles = Record<string, string>;

export interface CalendarPatterns {
  dateFormat: Styles;
  timeFormat: Styles;
  dateTimeFormat: Styles;
  dateTimeFormatAtTime: Styles;
  skeletons: Record<string, string>;
}

/** Each field's run of pattern letters, by the name of its option. */
type Fields = Record<string, string>;

interface Candidate {
  fields: Fields;
  pattern: string;
  /** Whether CLDR gives the skeleton, in which case the pattern's widths are deliberate. */
  hasSkeleton: boolean;
}

const LETTERS_BY_FIELD = {
  era: "G",
  year: "yYur",
  month: "ML",
  weekday: "Ec",
  day: "d",
  dayPeriod: "abB",
  hour: "hKHk",
  minute: "m",
  second: "s",
  fraction: "S",
  timeZoneName: "zOv",
};
const FIELD_NAMES = Object.keys(LETTERS_BY_FIELD);
const DATE_FIELD_NAMES = FIELD_NAMES.slice(0, FIELD_NAMES.indexOf("dayPeriod"));
const FIELD_BY_LETTER = Object.fromEntries(Object.entries(LETTERS_BY_FIELD).flatMap(([name, letters]) => [...letters].map((l) => [l, name])));
/** How far a letter is from the other letters of its field. */
const LETTER_DISTANCES: Record<string, number> = { L: 16, c: 32, K: 16, H: 160, k: 176, b: 16, B: 48, O: 16, v: 32, Y: 16 };
const MISSING_FIELD_DISTANCE = 0x1000;
/** Matches quoted text, or a run of one letter. */
export const PATTERN_TOKEN = /'[^']*'|([A-Za-z])\1*/g;

const isNumeric = (run: string) => ("ML".includes(run[0]) ? run.length < 3 : !"GEcabBzOv".includes(run[0]));

function getRank(run: string): number {
  const distance = LETTER_DISTANCES[run[0]] ?? 0;
  return isNumeric(run) ? 0x100 + distance + run.length : -0x100 - distance - (run.length === 5 ? 1 : Math.max(run.length, 3));
}

export function parseFields(pattern: string): Fields {
  const fields: Fields = {};
  for (const run of pattern.match(PATTERN_TOKEN) ?? []) if (run[0] !== "'") fields[FIELD_BY_LETTER[run[0]] ?? run] = run;
  if (fields.minute && fields.fraction) fields.second ??= "s";
  if (/[hK]/.test(fields.hour ?? "")) fields.dayPeriod ??= "a";
  else if (fields.hour) delete fields.dayPeriod;
  return fields;
}

/** Returns the patterns in the order in which ICU breaks ties. */
export function listCandidates({ dateFormat, timeFormat, skeletons }: CalendarPatterns): Candidate[] {
  const candidates = new Map<string, Candidate>();
  const bases = new Set<string>();
  const stylePatterns = ["full", "long", "medium", "short"].flatMap((style) => [dateFormat[style], timeFormat[style]]);
  const entries = [...[..."GyMEdaHmsSv", ...stylePatterns].map((pattern) => ["", pattern]), ...Object.entries(skeletons)];
  for (const [skeleton, pattern] of entries) {
    const fields = parseFields(skeleton || pattern);
    const runs = FIELD_NAMES.flatMap((name) => fields[name] ?? []);
    const base = runs.map((run) => (isNumeric(run) ? run[0] : run)).join("");
    if (skeleton || !bases.has(base)) candidates.set(runs.join(""), { fields, pattern, hasSkeleton: skeleton !== "" });
    bases.add(base);
  }
  const groups = Map.groupBy(candidates, ([key]) => key[0]);
  return [...groups.keys()].sort().flatMap((letter) => groups.get(letter)?.map(([, candidate]) => candidate) ?? []);
}

/** Returns the nearest candidate that has no field outside `names`. */
function findCandidate(candidates: Candidate[], requested: Fields, names: string[]): Candidate {
  let [best, bestDistance] = [candidates[0], Infinity];
  search: for (const candidate of candidates) {
    let distance = names.length * MISSING_FIELD_DISTANCE;
    for (const name in candidate.fields) {
      if (!names.includes(name)) continue search;
      distance += Math.abs(getRank(requested[name]) - getRank(candidate.fields[name])) - MISSING_FIELD_DISTANCE;
      // A fraction that breaks a tie in favor of the larger fields, such as the year over the day.
      distance += 2 ** (FIELD_NAMES.indexOf(name) - FIELD_NAMES.length);
    }
    if (distance < bestDistance) [best, bestDistance] = [candidate, distance];
  }
  return best;
}

function adjustWidths({ fields, pattern, hasSkeleton }: Candidate, requested: Fields): string {
  return pattern.replace(PATTERN_TOKEN, (run) => {
    const name = FIELD_BY_LETTER[run[0]];
    const requestedRun = requested[name];
    if (!requestedRun || name === "minute" || name === "second") return run;
    const skeletonRun = fields[name] ?? "";
    const length = requestedRun === "E" ? 3 : requestedRun.length;
    const keepsWidth = hasSkeleton && (skeletonRun.length === length || (skeletonRun !== "" && isNumeric(run) !== isNumeric(skeletonRun)));
    const keepsLetter = ["hour", "month", "weekday", "year"].includes(name) || requestedRun === "a";
    return (keepsLetter ? run : requestedRun)[0].repeat(keepsWidth ? run.length : length);
  });
}

export function joinPatterns(template: string, ...patterns: string[]): string {
  return template.replace(/\{([01])\}/g, (_, index) => patterns[index]);
}

export interface PatternContext {
  candidates: Candidate[];
  connectors: Styles;
  appendPatterns: Record<string, string>;
  decimalSeparator: string;
}

function matchFields(context: PatternContext, requested: Fields, names: string[]): string {
  let pattern = "";
  for (let missing = names; missing.length; ) {
    if (pattern && missing.includes("fraction") && names.includes("second") && !missing.includes("second")) {
      pattern = pattern.replace(PATTERN_TOKEN, (run) => (run[0] === "s" ? run + context.decimalSeparator + requested.fraction : run));
      missing = missing.filter((name) => name !== "fraction");
      continue;
    }
    const candidate = findCandidate(context.candidates, requested, missing);
    const lastName = missing.findLast((name) => name in candidate.fields) ?? "";
    const adjusted = adjustWidths(candidate, requested);
    pattern = pattern ? joinPatterns(context.appendPatterns[lastName] ?? "{0} {1}", pattern, adjusted) : adjusted;
    missing = lastName ? missing.filter((name) => !(name in candidate.fields)) : [];
  }
  return pattern;
}

export function matchSkeleton(context: PatternContext, skeleton: string): string {
  const requested = parseFields(skeleton);
  const names = FIELD_NAMES.filter((name) => name in requested);
  const candidate = findCandidate(context.candidates, requested, names);
  if (names.every((name) => name in candidate.fields)) return adjustWidths(candidate, requested);
  const [datePattern, timePattern] = [true, false].map((isDate) =>
    matchFields(context, requested, names.filter((name) => DATE_FIELD_NAMES.includes(name) === isDate)),
  );
  if (!datePattern || !timePattern) return datePattern || timePattern;
  const monthWidth = requested.month?.length;
  const style = monthWidth === 4 ? (requested.weekday ? "full" : "long") : monthWidth === 3 ? "medium" : "short";
  return joinPatterns(context.connectors[style], timePattern, datePattern);
}
