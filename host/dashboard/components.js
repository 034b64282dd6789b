// The UI components that the pages share.

import { session } from "./api.js";
import { createHtml, findElement } from "./dom.js";

/** @type {Record<string, string>} */
const COLOR_CLASSES = {
  succeeded: "success",
  ok: "success",
  running: "info",
  ready: "accent",
  scheduled: "warning",
  waiting: "warning",
  snoozed: "warning",
  released: "warning",
  cancelled: "muted",
};
const MAX_TEXT_LENGTH = 200_000;

/** @type {(stateOrOutcome: string) => string} */
export const getColorClass = (name) => COLOR_CLASSES[name] ?? "danger";

/** @type {(text: string, color?: string) => Child} */
export const renderBadge = (text, color = getColorClass(text)) => createHtml("span", { class: `badge ${color}` }, text);

/** @type {(title: string, ...extras: Child[]) => Child} */
export const renderHeading = (title, ...extras) =>
  createHtml("div", { class: "row" }, createHtml("h1", {}, title), extras);

/** @type {(title: Child, ...content: Child[]) => Child} */
export const renderCard = (title, ...content) =>
  createHtml("section", { class: "card" }, title ? createHtml("h2", { class: "row" }, title) : null, content);

/** @type {(id: number | null) => Child} */
export const renderJobLink = (id) => (id === null ? "–" : createHtml("a", { href: `#/jobs/${id}` }, id));

/** @type {(text: string | null, filter: Record<string, string>) => Child} */
export const renderSearchLink = (text, filter) =>
  text === null ? "–" : createHtml("a", { href: `#/jobs?${new URLSearchParams(filter)}` }, text);

/** @type {(text: string) => Child} */
export const renderTextBlock = (text) =>
  createHtml(
    "pre",
    { tabindex: 0 },
    text.slice(0, MAX_TEXT_LENGTH),
    text.length > MAX_TEXT_LENGTH && "\n… `wasmill jobs show` has the rest",
  );

/** @type {(entries: Record<string, Child>) => Child} */
export const renderProperties = (entries) =>
  createHtml(
    "dl",
    {},
    Object.entries(entries).map(
      ([name, value]) =>
        value !== null && createHtml("div", {}, createHtml("dt", {}, name), createHtml("dd", {}, value)),
    ),
  );

/** @type {<Row>(rows: Row[], emptyMessage: string, columns: Record<string, (row: Row) => Child>) => Child} */
export function renderTable(rows, emptyMessage, columns) {
  if (!rows.length) return createHtml("p", { class: "empty" }, emptyMessage);
  const head = createHtml(
    "tr",
    {},
    Object.keys(columns).map((name) => createHtml("th", { scope: "col" }, name)),
  );
  /** @type {(content: Child) => Child} */
  const renderCell = (content) =>
    createHtml("td", { title: typeof content === "string" && content.length > 40 && content }, content);
  const body = rows.map((row) =>
    createHtml(
      "tr",
      {},
      Object.values(columns).map((renderColumn) => renderCell(renderColumn(row))),
    ),
  );
  return createHtml("table", {}, createHtml("thead", {}, head), createHtml("tbody", {}, body));
}

/** @type {(question: string) => Promise<boolean>} */
export function requestConfirmation(question) {
  const buttons = [
    createHtml("button", { class: "align-end" }, "Go back"),
    createHtml("button", { class: "primary", value: "yes" }, "Confirm"),
  ];
  const dialog = createHtml(
    "dialog",
    { "aria-label": question },
    createHtml("p", {}, question),
    createHtml("form", { method: "dialog", class: "row" }, buttons),
  );
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}

/**
 * Renders nothing for the read-only role. `onClick` returns the message to display.
 * @type {(id: string, label: string, onClick: () => Promise<string>) => Child}
 */
export function renderActionButton(id, label, onClick) {
  let isPending = false;
  const handleClick = async () => {
    if (isPending) return;
    isPending = true;
    const message = await onClick().catch((/** @type {Error} */ error) => error.message);
    isPending = false;
    const notice = findElement("#notice");
    notice.textContent = message;
    setTimeout(() => notice.textContent === message && notice.replaceChildren(), 8000);
    dispatchEvent(new Event("changed"));
  };
  return session.canOperate && createHtml("button", { id, click: handleClick }, label);
}
