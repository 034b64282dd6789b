import { getJson } from "../api.js";
import { renderBadge, renderCard, renderHeading, renderTable } from "../components.js";
import { formatSeconds, formatTime } from "../format.js";

/** @type {PageRenderer} */
export async function renderHostsPage() {
  /** @type {Schemas["Host"][]} */
  const hosts = await getJson("hosts");
  return [
    renderHeading("Hosts"),
    renderCard(
      null,
      renderTable(hosts, "No host is running. `wasmill run` starts one.", {
        Host: (host) => host.name,
        Notifications: (host) =>
          host.listening ? renderBadge("listening", "success") : renderBadge("polling", "warning"),
        Queues: (host) => host.queues?.join(", ") ?? "all",
        Plugins: (host) => host.plugins,
        "Clock skew": (host) => formatSeconds(host.clock_skew_seconds),
        Started: (host) => formatTime(host.started_at),
        "Last seen": (host) => formatTime(host.seen_at),
      }),
    ),
  ];
}
