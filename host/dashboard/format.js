// Formats numbers and timestamps for display. A missing value becomes a dash.

/** @typedef {(value: number | null | undefined) => string} Formatter */

const compactFormat = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @type {(units: [size: number, name: string][]) => Formatter} */
const createUnitFormatter = (units) => (value) => {
  if (value == null) return "–";
  const [size, name] = units.findLast(([size]) => Math.abs(value) >= size) ?? units[0];
  return `${Number((value / size).toPrecision(3))} ${name}`;
};

/** @type {Formatter} */
export const formatCount = (value) => value?.toLocaleString("en") ?? "–";

/** @type {Formatter} */
export const formatCompact = (value) => (value == null ? "–" : compactFormat.format(value).replace("B", "G"));

export const formatBytes = createUnitFormatter([
  [1, "B"],
  [2 ** 10, "KiB"],
  [2 ** 20, "MiB"],
  [2 ** 30, "GiB"],
]);

export const formatSeconds = createUnitFormatter([
  [0.001, "ms"],
  [1, "s"],
  [60, "min"],
  [3600, "h"],
  [86_400, "d"],
]);

/**
 * Uses the browser's time zone. The Swedish locale formats dates as ISO 8601 does.
 * @type {(timestamp: string | number | null) => string}
 */
export const formatTime = (timestamp) => (timestamp === null ? "–" : new Date(timestamp).toLocaleString("sv"));
