import { getJson, sendJson } from "../api.js";
import {
  renderActionButton,
  renderBadge,
  renderCard,
  renderHeading,
  renderSearchLink,
  renderTable,
} from "../components.js";
import { formatCount, formatSeconds } from "../format.js";

const MAX_LIMITS = 500;

/** @type {(queue: Schemas["Queue"]) => Child} */
const renderPauseButton = ({ queue, paused }) =>
  renderActionButton(`queue-${queue}`, paused ? "Resume" : "Pause", async () => {
    await sendJson("PUT", "queues", { queue, paused: !paused });
    return `${paused ? "Resumed" : "Paused"} ${queue}.`;
  });

/** @type {PageRenderer} */
export async function renderQueuesPage() {
  /** @type {[Schemas["Queue"][], Schemas["Limit"][]]} */
  const [queues, limits] = await Promise.all([getJson("queues"), getJson("limits")]);
  return [
    renderHeading("Queues"),
    renderCard(
      null,
      renderTable(queues, "", {
        Queue: ({ queue }) => renderSearchLink(queue, { queue }),
        Status: ({ paused, hosts }) =>
          paused ? renderBadge("paused", "warning") : hosts ? renderBadge("served", "success") : renderBadge("no host"),
        Ready: ({ ready, estimated }) => (estimated ? `about ${formatCount(ready)}` : formatCount(ready)),
        "Longest wait": (queue) => formatSeconds(queue.oldest_seconds),
        Hosts: (queue) => queue.hosts,
        Action: renderPauseButton,
      }),
    ),
    renderCard(
      limits.length > MAX_LIMITS ? `Limits: the first ${MAX_LIMITS} of ${formatCount(limits.length)}` : "Limits",
      renderTable(limits.slice(0, MAX_LIMITS), "None. `wasmill limits set` adds one.", {
        Scope: (limit) => limit.scope,
        Name: (limit) => limit.name,
        Concurrency: (limit) => formatCount(limit.concurrency),
        Rate: ({ rate, per_seconds }) => (rate ? `${formatCount(rate)} per ${formatSeconds(per_seconds)}` : "–"),
        Burst: (limit) => formatCount(limit.burst),
      }),
    ),
  ];
}
