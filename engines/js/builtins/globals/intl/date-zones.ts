/** Supplies FormatJS with the transitions and the names of the time zones in use. */

import type { Zone } from "../intl.data.ts";
import { data } from "./builtins.ts";

interface LoadedZone {
  /** The name that Node.js reports. */
  name: string;
  /** A name that FormatJS does not treat as an alias. */
  key: string;
  /** Returns the names that the zone has in `locale` at `time`. */
  getNames?(locale: string, time: number): object;
}

/** FormatJS searches this table linearly, so it contains only the zones in use. */
export const transitionsByZone: Record<string, unknown> = {};

/** UTS #35 uses the standard name as the generic one if there is no daylight time within 184 days. */
function observesDaylightTime({ rows, future }: Zone, time: number): boolean {
  const [start, end] = [time / 1000 - 184 * 86_400, time / 1000 + 184 * 86_400];
  const lastIndex = rows.findLastIndex(([rowStart]) => (rowStart ?? -Infinity) <= end);
  if (future && lastIndex === rows.length - 1) return true;
  for (let index = lastIndex; index >= 0; index--) {
    if (rows[index][2]) return true;
    if ((rows[index][0] ?? -Infinity) <= start) break;
  }
  return false;
}

export function loadZone(id: string): LoadedZone {
  if (/^[+-]([01]\d|2[0-3])(:?[0-5]\d)?$/.test(id)) {
    const name = `${id.slice(0, 3)}:${id.length > 3 ? id.slice(-2) : "00"}`.replace("-00:00", "+00:00");
    return { name, key: name };
  }
  const zone = data.findZone(id);
  if (!zone) throw new RangeError(`Invalid time zone specified: ${id}`);
  const key = zone.name === "UTC" ? "UTC" : `Zone/${zone.index}`;
  const convertRows = () => zone.rows.map(([start, offset, isDaylight]) => [start ?? -Infinity, "", offset, isDaylight === 1]);
  transitionsByZone[key] ??= Object.assign(convertRows(), { future: zone.future });
  const getNames = (locale: string, time: number) => {
    const { zones, metazones } = data.readLocaleData<Record<string, Record<string, Record<string, string>>>>("zone-names", locale);
    const metazone = zone.metazones.find(([start, end]) => time >= start && time < end)?.[2] ?? "";
    const names = { ...metazones[metazone], ...zones[zone.index] };
    const standardNames = observesDaylightTime(zone, time) ? undefined : names;
    names.longGeneric = standardNames?.longStandard ?? names.longGeneric ?? names.location;
    names.shortGeneric = standardNames?.shortStandard ?? names.shortGeneric ?? names.location;
    return names;
  };
  return { name: zone.name, key, getNames };
}
