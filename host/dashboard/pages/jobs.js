import { getJson, sendJson, session } from "../api.js";
import {
  renderActionButton,
  renderBadge,
  renderCard,
  renderHeading,
  renderJobLink,
  renderTable,
  requestConfirmation,
} from "../components.js";
import { createHtml } from "../dom.js";
import { formatCount, formatTime } from "../format.js";

/** @type {Schemas["State"][]} */
const STATES = ["scheduled", "waiting", "ready", "running", "succeeded", "failed", "cancelled"];
const TEXT_FILTERS = ["kind", "queue", "tenant"];

/** @type {(filter: Record<string, string>) => Child} */
function renderFilterForm(filter) {
  /** @type {(event: Event) => void} */
  const handleSubmit = (event) => {
    event.preventDefault();
    const { id, ...newFilter } = Object.fromEntries(
      [...new FormData(form)].filter(([, value]) => value).map(([name, value]) => [name, String(value)]),
    );
    location.hash = id ? `#/jobs/${id}` : `#/jobs?${new URLSearchParams(newFilter)}`;
  };
  const stateOptions = ["", ...STATES].map((state) =>
    createHtml("option", { value: state, selected: state === filter.state }, state || "any"),
  );
  const form = createHtml(
    "form",
    { class: "row", submit: handleSubmit },
    createHtml("label", {}, "state", createHtml("select", { name: "state", id: "state" }, stateOptions)),
    TEXT_FILTERS.map((name) =>
      createHtml("label", {}, name, createHtml("input", { name, id: name, value: filter[name], size: 14 })),
    ),
    createHtml("label", {}, "job id", createHtml("input", { name: "id", id: "id", pattern: "[0-9]*", size: 8 })),
    createHtml("button", { class: "primary", id: "search" }, "Search"),
  );
  return form;
}

/** @type {(verb: string, pastTense: string, filter: Record<string, string>) => Child} */
function renderBulkButton(verb, pastTense, filter) {
  return renderActionButton(verb, `${verb}…`, async () => {
    const checkboxes = /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll("td input:checked")]);
    const filterText = Object.entries(filter)
      .map((pair) => pair.join(" "))
      .join(", ");
    if (!checkboxes.length && !filterText) return "Select some jobs, or set a filter.";
    const selectionText = checkboxes.length
      ? `the ${checkboxes.length} selected`
      : `every job with ${filterText}, on all pages`;
    if (!(await requestConfirmation(`${verb} ${selectionText}?`))) return "";
    const selection = checkboxes.length ? { ids: checkboxes.map((checkbox) => Number(checkbox.value)) } : { filter };
    /** @type {Schemas["BulkResponse"]} */
    const { jobs } = await sendJson("POST", "bulk", { action: verb.toLowerCase(), ...selection });
    for (const checkbox of checkboxes) checkbox.checked = false;
    return `Jobs ${pastTense}: ${formatCount(jobs)}`;
  });
}

/** @type {PageRenderer} */
export async function renderJobsPage(query) {
  const filter = Object.fromEntries([...query].filter(([name]) => name !== "before"));
  /** @type {Schemas["JobPage"]} */
  const { jobs, next } = await getJson(`jobs?${query}`);
  /** @type {(job: Schemas["JobSummary"]) => Child} */
  const renderCheckbox = ({ id }) =>
    createHtml("input", { type: "checkbox", id: `job-${id}`, value: id, "aria-label": `Select job ${id}` });
  const nextPageUrl = `#/jobs?${new URLSearchParams({ ...filter, before: String(next) })}`;
  return [
    renderHeading(
      "Jobs",
      createHtml(
        "span",
        { class: "align-end row" },
        renderBulkButton("Retry", "retried", filter),
        renderBulkButton("Cancel", "cancelled", filter),
      ),
    ),
    renderFilterForm(filter),
    renderCard(
      null,
      renderTable(jobs, next === null ? "No job matches." : "No match among the newest jobs.", {
        ...(session.canOperate && { Select: renderCheckbox }),
        Id: (job) => renderJobLink(job.id),
        State: (job) => renderBadge(job.state),
        Kind: (job) => job.kind,
        Queue: (job) => job.queue,
        Tenant: (job) => job.tenant ?? "–",
        Attempts: (job) => job.attempt,
        Created: (job) => formatTime(job.created_at),
        Error: (job) => job.error,
      }),
    ),
    next !== null && createHtml("a", { href: nextPageUrl, id: "older" }, "Older jobs →"),
  ];
}
