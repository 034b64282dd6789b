import { getJson } from "../api.js";
import {
  renderBadge,
  renderCard,
  renderHeading,
  renderSearchLink,
  renderTable,
  renderTextBlock,
} from "../components.js";
import { createHtml } from "../dom.js";
import { formatBytes, formatCompact } from "../format.js";

/** @type {(percentiles: Schemas["Spread"] | null, limit: number | undefined, format: import("../format.js").Formatter) => Child} */
function renderUsage(percentiles, limit, format) {
  if (!limit) return "–";
  if (!percentiles) return `limit ${format(limit)}`;
  const meter = { value: percentiles.p99, max: limit, low: limit * 0.6, high: limit * 0.85, optimum: 0 };
  return [
    createHtml("div", {}, `${format(percentiles.p50)} / ${format(percentiles.p99)} of ${format(limit)}`),
    createHtml("meter", { ...meter, "aria-label": "The 99th percentile against the limit" }),
  ];
}

/** @type {(plugin: Schemas["PluginReport"]) => number} */
const getSeverity = ({ versions }) => 2 * Number(versions.some(({ error }) => error)) + Number(versions.length > 1);

/** @type {PageRenderer} */
export async function renderPluginsPage() {
  /** @type {Schemas["PluginReport"][]} */
  const plugins = await getJson("plugins");
  const cards = plugins
    .toSorted((a, b) => getSeverity(b) - getSeverity(a))
    .map(({ kind, versions, fuel, memory_bytes }) =>
      renderCard(
        [renderSearchLink(kind, { kind }), versions.length > 1 && renderBadge("Hosts differ", "warning")],
        renderTable(versions, "", {
          Version: ({ version }) => version ?? renderBadge("not serving"),
          Hosts: ({ hosts }) => hosts.join(", "),
          Grants: ({ settings }) => settings?.grants.join(", ") || "none",
          Sandbox: ({ settings }) => (settings ? (settings.reuse ? "reused" : "fresh") : "–"),
          Timeout: ({ settings }) => settings?.timeout ?? "–",
          "Fuel p50 / p99": ({ settings }) => renderUsage(fuel, settings?.fuel, formatCompact),
          "Memory p50 / p99": ({ settings }) => renderUsage(memory_bytes, settings?.memory_bytes, formatBytes),
        }),
        versions.map(
          ({ error, hosts }) =>
            error && [createHtml("h3", { class: "danger" }, `Rejected on ${hosts.join(", ")}`), renderTextBlock(error)],
        ),
      ),
    );
  return [
    renderHeading("Plugins"),
    cards.length ? cards : renderCard(null, renderTable([], "No running host has a plugin.", {})),
  ];
}
