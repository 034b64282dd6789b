// Unpacks FormatJS's time zone database into resources.

import { readFileSync } from "node:fs";
import { evaluateDataFile, readCldrFile, resolvePackagePath } from "./intl-data.js";

/** @typedef {import("./intl-data.js").Json} Json */

const ZONES_PER_RESOURCE = 16;
/** Aliases that ICU has, and the IANA database does not. */
const ICU_ALIASES = "ACT AET AGT ART AST BET BST CAT CNT CST CTT EAT ECT IET IST JST MIT NET NST PLT PNT PRT PST SST VST".split(" ");

/**
 * FormatJS does not export its table of aliases.
 * @returns {Record<string, string>}
 */
function readLinks() {
  const source = readFileSync(resolvePackagePath("datetimeformat", "index.js"), "utf8");
  const literal = /var links_default = (\{[^}]+\})/.exec(source)?.[1];
  if (!literal) throw new Error("@formatjs/intl-datetimeformat no longer defines links_default");
  return new Function(`return ${literal}`)();
}

/** @param {string} timeZone */
function canonicalizeZone(timeZone) {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

/**
 * Takes the offsets from Node.js, because FormatJS lacks or misdates some transitions, such as Havana's in November 2026.
 * @param {string} name
 * @param {Json[]} rows
 */
function correctTransitions(name, rows) {
  const toZonedTime = (/** @type {number} */ seconds) => Temporal.Instant.fromEpochMilliseconds(seconds * 1000).toZonedDateTimeISO(name);
  const times = new Set(rows.slice(1).map(([time]) => time));
  const lastTime = Math.max(...times);
  let transition = toZonedTime(-1e10).getTimeZoneTransition("next");
  for (; transition && transition.epochMilliseconds / 1000 < lastTime; transition = transition.getTimeZoneTransition("next")) {
    times.add(transition.epochMilliseconds / 1000);
  }
  return [null, ...[...times].sort((left, right) => left - right)].map((time) => {
    const offset = toZonedTime(time ?? -1e10).offsetNanoseconds / 1e9;
    return [time, offset, rows.findLast((row) => row[0] <= time && row[1] === offset && time !== null)?.[2] ?? 0];
  });
}

/**
 * Adds the periods in which a zone has the names of a metazone, and marks daylight time as those names assume.
 * @param {{ name: string, rows: Json[], future: Json }} zone
 * @param {Json[]} periods
 */
function applyMetazones({ name, rows, future }, periods) {
  const parseTime = (/** @type {string} */ time) => Date.parse(`${time.replace(" ", "T")}Z`);
  const metazones = periods.map(({ usesMetazone: { _mzone, _from = "1970-01-01 00:00", _to = "9999-12-31 23:59", _dstOffset } }) => {
    const [start, end] = [parseTime(_from), parseTime(_to)];
    const affectedRows = _dstOffset ? rows.filter(([time]) => time * 1000 >= start && time * 1000 < end) : [];
    for (const row of affectedRows) row[2] = Number(row[1] === 3600 * Number(_dstOffset));
    return [start, end, _mzone];
  });
  // The database has negative daylight time in the Irish winter.
  if (future?.daylightOffset < future?.standardOffset) {
    future = { standardOffset: future.daylightOffset, daylightOffset: future.standardOffset, start: future.end, end: future.start };
  }
  // A zone that has stopped changing its offset can keep the name of its daylight time.
  const lastName = new Intl.DateTimeFormat("en", { timeZone: name, timeZoneName: "long" }).format(Date.UTC(2100, 0));
  if (!future?.start) rows[rows.length - 1][2] = Number(/Daylight|Summer/.test(lastName));
  return { name, rows, future: future?.start && future, metazones };
}

/** Returns the identifiers of each zone by the name that Node.js reports, and the resources. */
export function readZones() {
  const packed = evaluateDataFile("datetimeformat", "add-all-tz.js");
  const offsets = packed.offsets.split("|").map((/** @type {string} */ digits) => parseInt(digits, 36));
  /** @type {Map<string, string[]>} */
  const rowsByZone = new Map(packed.zones.map((/** @type {string} */ zone) => [zone.split("|")[0], zone.split("|").slice(1)]));
  const links = readLinks();
  const { metazoneInfo } = readCldrFile("cldr-core/supplemental/metaZones.json").supplemental.metaZones;
  const fixedZones = Array.from({ length: 27 }, (_, index) => `Etc/GMT${index < 14 ? "" : "+"}${index - 14}`);
  const ids = new Set(["UTC", ...rowsByZone.keys(), ...Object.entries(links).flat(), ...fixedZones, ...ICU_ALIASES]);
  const groups = Map.groupBy([...ids.union(new Set(Intl.supportedValuesOf("timeZone")))].sort(), canonicalizeZone);
  const aliasesByZone = new Map([...groups].flatMap(([zone, aliases]) => (zone ? [/** @type {const} */ ([zone, aliases])] : [])));

  const zones = [...aliasesByZone].map(([name, aliases]) => {
    const isFixed = name === "UTC" || fixedZones.includes(name);
    if (isFixed) return { name, rows: [[null, -3600 * Number(name.slice("Etc/GMT".length)), 0]], metazones: [] };
    const source = [name, ...aliases].flatMap((id) => [links[id], id]).find((id) => rowsByZone.has(id));
    if (!source) throw new Error(`FormatJS has no data for the time zone ${name}`);
    const rows = (rowsByZone.get(source) ?? []).map((row) => {
      const [start, , offsetIndex, isDaylight] = row.split(",");
      return [start ? parseInt(start, 36) : null, offsets[offsetIndex], Number(isDaylight)];
    });
    const periods = name.split("/").reduce((parent, key) => parent?.[key], metazoneInfo.timezone) ?? [];
    return applyMetazones({ name, rows: correctTransitions(name, rows), future: packed.future[source] }, periods);
  });

  const index = [...aliasesByZone.values()].flatMap((aliases, zoneIndex) => aliases.map((id) => [id.toLowerCase(), zoneIndex]));
  const resources = [["intl/zones/index", JSON.stringify({ groupSize: ZONES_PER_RESOURCE, indexes: Object.fromEntries(index) })]];
  for (let start = 0; start < zones.length; start += ZONES_PER_RESOURCE) {
    const lines = zones.slice(start, start + ZONES_PER_RESOURCE).map((zone) => JSON.stringify(zone));
    resources.push([`intl/zones/${start / ZONES_PER_RESOURCE}`, lines.join("\n")]);
  }
  return { aliasesByZone, resources };
}
