import { getJson } from "../api.js";
import { renderBadge, renderCard, renderHeading, renderJobLink, renderSearchLink, renderTable } from "../components.js";
import { formatCount, formatTime } from "../format.js";

/** @type {PageRenderer} */
export async function renderFailuresPage() {
  /** @type {Schemas["FailureGroup"][]} */
  const groups = await getJson("failures");
  return [
    renderHeading("Failures"),
    renderCard(
      "The latest 5,000 failed jobs, by cause",
      renderTable(groups, "No job has failed.", {
        Jobs: (group) => formatCount(group.jobs),
        Kind: ({ kind }) => renderSearchLink(kind, { kind, state: "failed" }),
        Outcome: (group) => renderBadge(group.outcome),
        Cause: (group) => group.cause,
        Latest: (group) => [renderJobLink(group.latest_job_id), ` at ${formatTime(group.latest_at)}`],
      }),
    ),
  ];
}
