import { getJson } from "../api.js";
import { renderCard, renderHeading, renderJobLink, renderSearchLink, renderTable } from "../components.js";
import { formatTime } from "../format.js";

/** @type {PageRenderer} */
export async function renderSchedulesPage() {
  /** @type {Schemas["Schedule"][]} */
  const schedules = await getJson("schedules?limit=200");
  return [
    renderHeading("Schedules"),
    renderCard(
      "The next 200 to run",
      renderTable(schedules, "None. `wasmill schedules set` adds one.", {
        Name: (schedule) => schedule.name,
        Tenant: (schedule) => schedule.tenant ?? "–",
        Kind: ({ kind }) => renderSearchLink(kind, { kind }),
        Cron: (schedule) => schedule.cron,
        Zone: (schedule) => schedule.zone,
        "Next run": (schedule) => formatTime(schedule.next_runs[0]),
        "Last job": (schedule) => renderJobLink(schedule.last_job_id),
      }),
    ),
  ];
}
