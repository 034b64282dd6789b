import { getJson } from "../api.js";
import { renderChart } from "../chart.js";
import { renderBadge, renderHeading } from "../components.js";
import { createHtml } from "../dom.js";
import { formatCompact, formatCount, formatSeconds } from "../format.js";

const PERIOD_MS = 5000;
/** The database estimates counts from this value up. */
const MAX_EXACT_COUNT = 20_000;

/** @type {PageRenderer} */
export async function renderOverviewPage() {
  /** @type {Schemas["Overview"]} */
  const overview = await getJson("overview");
  const periods = new Map(overview.periods.map((period) => [Date.parse(period.at), period]));
  // The current period is incomplete, so the charts end with the previous one.
  const lastTimestamp = (Math.floor(Date.parse(overview.now) / PERIOD_MS) - 1) * PERIOD_MS;
  const periodCount = Math.min(
    179,
    Math.max(13, (lastTimestamp - Math.min(lastTimestamp, ...periods.keys())) / PERIOD_MS + 1),
  );
  const timestamps = Array.from(
    { length: periodCount },
    (_, index) => lastTimestamp - (periodCount - 1 - index) * PERIOD_MS,
  );
  /** @type {(name: string, color: string, getValue: (period?: Schemas["Period"]) => number | null) => Parameters<typeof renderChart>[2][0]} */
  const buildSeries = (name, color, getValue) => ({
    name,
    color,
    values: timestamps.map((timestamp) => getValue(periods.get(timestamp))),
  });
  /** @type {(percentile: "p50" | "p95", color: string) => ReturnType<typeof buildSeries>} */
  const buildPickupSeries = (percentile, color) =>
    buildSeries(percentile, color, (period) => (period?.pickup_us ? period.pickup_us[percentile] / 1e6 : null));
  /** @type {(total?: number) => number} */
  const toRate = (total = 0) => (total * 1000) / PERIOD_MS;
  // Idle hosts measure the backlog only every 30 seconds.
  let lastBacklog = /** @type {number | null} */ (null);
  const backlog = buildSeries("ready", "accent", (period) => (lastBacklog = period?.backlog ?? lastBacklog));
  backlog.values[periodCount - 1] = overview.ready;

  const tiles = /** @type {const} */ (["ready", "running", "scheduled", "waiting", "failed", "hosts"]).map((name) =>
    createHtml(
      "a",
      { class: "card", href: name === "hosts" ? "#/hosts" : `#/jobs?state=${name}` },
      name[0].toUpperCase() + name.slice(1),
      createHtml(
        "strong",
        {},
        overview[name] < MAX_EXACT_COUNT ? formatCount(overview[name]) : `${formatCompact(overview[name])}+`,
      ),
    ),
  );
  return [
    renderHeading("Overview", overview.hosts === 0 && renderBadge("No host is running", "danger")),
    createHtml("div", { class: "tiles" }, tiles),
    createHtml(
      "div",
      { class: "two-columns" },
      renderChart(
        "Throughput",
        timestamps,
        [buildSeries("jobs/s", "success", (period) => toRate(period?.succeeded))],
        formatCompact,
      ),
      renderChart("Backlog", timestamps, [backlog], formatCompact),
      renderChart(
        "Pickup latency",
        timestamps,
        [buildPickupSeries("p50", "info"), buildPickupSeries("p95", "warning")],
        formatSeconds,
      ),
      renderChart(
        "Failures",
        timestamps,
        [buildSeries("attempts/s", "danger", (period) => toRate(period?.failures))],
        formatCompact,
      ),
    ),
  ];
}
