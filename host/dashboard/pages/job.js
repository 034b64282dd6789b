import { getJob, getJson, sendJson } from "../api.js";
import {
  renderActionButton,
  renderBadge,
  renderCard,
  renderHeading,
  renderProperties,
  renderSearchLink,
  renderTable,
  renderTextBlock,
  requestConfirmation,
} from "../components.js";
import { createHtml } from "../dom.js";
import { formatBytes, formatCount, formatSeconds, formatTime } from "../format.js";
import { renderGraph } from "../graph.js";

/** @type {(value: unknown) => Child} */
const renderJson = (value) => renderTextBlock(JSON.stringify(value, null, 2));

/** @type {(attempt: Schemas["Attempt"]) => Child} */
function renderAttempt(attempt) {
  return renderCard(
    [`Attempt ${attempt.attempt}`, renderBadge(attempt.outcome)],
    renderProperties({
      Started: formatTime(attempt.started_at),
      Duration: formatSeconds((Date.parse(attempt.finished_at) - Date.parse(attempt.started_at)) / 1000),
      Fuel: formatCount(attempt.fuel),
      Memory: formatBytes(attempt.memory_bytes),
      "Plugin version": attempt.plugin_version,
    }),
    attempt.error && [createHtml("h3", {}, "Error"), renderTextBlock(attempt.error)],
    attempt.logs && [createHtml("h3", {}, "Logs"), renderTextBlock(attempt.logs)],
  );
}

/** @type {(job: Schemas["Job"]) => Child} */
function renderRetryOrCancel({ id, finished_at }) {
  if (finished_at) {
    return renderActionButton("retry", "Retry", async () => {
      /** @type {Schemas["RetryResponse"]} */
      const copy = await sendJson("POST", `jobs/${id}/retry`);
      location.hash = `#/jobs/${copy.id}`;
      return `Job ${copy.id} is a copy of job ${id}.`;
    });
  }
  return renderActionButton("cancel", "Cancel…", async () => {
    if (!(await requestConfirmation(`Cancel job ${id}?`))) return "";
    /** @type {Schemas["CancelResponse"]} */
    const { cancelled } = await sendJson("POST", `jobs/${id}/cancel`);
    return cancelled ? "Cancelled." : "The job had already finished.";
  });
}

/**
 * A job that has succeeded never changes and can be many megabytes, so it is not fetched again.
 * @type {Schemas["Job"] | undefined}
 */
let lastJob;

/** @type {PageRenderer} */
export async function renderJobPage(_, id) {
  const cachedJob = lastJob?.state === "succeeded" && String(lastJob.id) === id ? lastJob : undefined;
  /** @type {[Schemas["Job"], Schemas["Workflow"]]} */
  const [job, workflow] = await Promise.all([
    cachedJob ?? getJob(id),
    getJson(`jobs/${encodeURIComponent(id)}/workflow`),
  ]);
  lastJob = job;
  const { kind, queue, tenant, progress } = job;
  return [
    renderHeading(
      `Job ${job.id}`,
      renderBadge(job.state),
      createHtml("span", { class: "align-end" }, renderRetryOrCancel(job)),
    ),
    renderCard(
      null,
      renderProperties({
        Kind: renderSearchLink(kind, { kind }),
        Queue: renderSearchLink(queue, { queue }),
        Tenant: tenant && renderSearchLink(tenant, { tenant }),
        [job.original_id ? "Retry of" : "Child of"]:
          job.parent_id && createHtml("a", { href: `#/jobs/${job.parent_id}` }, job.parent_id),
        Priority: job.priority,
        Created: formatTime(job.created_at),
        Due: formatTime(job.run_at),
        Finished: job.finished_at && formatTime(job.finished_at),
        "Unique key": job.unique_key,
        "Order key": job.order_key,
        "Limit key": job.limit_key,
        Progress: progress && [
          formatCount(progress.done),
          progress.total !== null && [
            ` of ${formatCount(progress.total)} `,
            createHtml("progress", { value: progress.done, max: progress.total }),
          ],
        ],
      }),
    ),
    createHtml(
      "div",
      { class: "two-columns" },
      renderCard(
        "Args",
        renderJson(job.args),
        job.meta !== null && [createHtml("h3", {}, "Meta"), renderJson(job.meta)],
      ),
      job.state === "succeeded"
        ? renderCard("Result", renderJson(job.result))
        : job.error && renderCard("Error", renderTextBlock(job.error)),
    ),
    workflow.jobs.length > 1 &&
      renderCard(workflow.cut ? "Workflow: the nearest jobs" : "Workflow", renderGraph(workflow, job.id)),
    job.steps.length > 0 &&
      renderCard(
        "Steps",
        renderTable(job.steps, "", {
          Name: (step) => step.name,
          Saved: (step) => formatTime(step.saved_at),
          Value: (step) => JSON.stringify(step.value).slice(0, 2000),
        }),
      ),
    job.attempts.toReversed().map(renderAttempt),
  ];
}
