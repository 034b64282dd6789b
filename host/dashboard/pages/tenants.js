import { getJson } from "../api.js";
import { renderCard, renderHeading, renderSearchLink, renderTable } from "../components.js";
import { createHtml } from "../dom.js";
import { formatCompact, formatCount, formatSeconds } from "../format.js";

/** @type {PageRenderer} */
export async function renderTenantsPage(query) {
  const daysAgo = Number(query.get("days_ago"));
  /** @type {Schemas["TenantUsage"][]} */
  const usage = await getJson(`tenants?days_ago=${daysAgo}`);
  /** @type {(text: string, days: number) => Child} */
  const renderDayLink = (text, days) =>
    days >= 0 && days <= 30 && createHtml("a", { href: `#/tenants?days_ago=${days}` }, text);
  const day = new Date(Date.now() - daysAgo * 86_400_000).toISOString().slice(0, 10);
  return [
    renderHeading(
      "Tenants",
      createHtml(
        "span",
        { class: "align-end row" },
        renderDayLink("← Earlier", daysAgo + 1),
        renderDayLink("Later →", daysAgo - 1),
      ),
    ),
    renderCard(
      `Usage on ${day}, UTC`,
      renderTable(usage, "No job ran on this day.", {
        Tenant: ({ tenant }) => renderSearchLink(tenant, { tenant: tenant ?? "" }),
        Attempts: (tenant) => formatCount(tenant.attempts),
        Failures: (tenant) => formatCount(tenant.failures),
        Fuel: (tenant) => formatCompact(tenant.fuel),
        "Run time": (tenant) => formatSeconds(tenant.seconds),
      }),
    ),
  ];
}
