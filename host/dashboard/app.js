// Signs in, renders the page that the URL fragment names, and refreshes it periodically.

import { getJson, session, setToken, UnauthorizedError } from "./api.js";
import { renderCard, renderHeading } from "./components.js";
import { createHtml, findElement } from "./dom.js";
import { renderFailuresPage } from "./pages/failures.js";
import { renderHostsPage } from "./pages/hosts.js";
import { renderJobPage } from "./pages/job.js";
import { renderJobsPage } from "./pages/jobs.js";
import { renderOverviewPage } from "./pages/overview.js";
import { renderPluginsPage } from "./pages/plugins.js";
import { renderQueuesPage } from "./pages/queues.js";
import { renderSchedulesPage } from "./pages/schedules.js";
import { renderTenantsPage } from "./pages/tenants.js";

const REFRESH_INTERVAL_MS = 2500;
/** @type {Record<string, PageRenderer>} */
const PAGES = {
  overview: renderOverviewPage,
  jobs: renderJobsPage,
  failures: renderFailuresPage,
  plugins: renderPluginsPage,
  queues: renderQueuesPage,
  schedules: renderSchedulesPage,
  hosts: renderHostsPage,
  tenants: renderTenantsPage,
};

const main = findElement("main");
let isSignedIn = false;
let latestRenderId = 0;
let refreshTimer = 0;

/** @type {(errorMessage: string) => Child} */
function renderSignInForm(errorMessage) {
  const input = createHtml("input", { type: "password", id: "token", required: true, size: 40 });
  /** @type {(event: Event) => void} */
  const handleSubmit = (event) => {
    event.preventDefault();
    signIn(input.value.trim());
  };
  const form = createHtml(
    "form",
    { class: "row", submit: handleSubmit },
    createHtml("label", {}, "Token", input),
    createHtml("button", { class: "primary" }, "Sign in"),
  );
  const hint = createHtml(
    "p",
    { class: errorMessage ? "danger" : "muted" },
    errorMessage || "Use the operator token or the read-only token.",
  );
  return [renderHeading("Sign in"), renderCard(null, form, hint)];
}

/** @type {(token: string) => void} */
function signIn(token) {
  setToken(token);
  isSignedIn = false;
  void renderPage(true);
}

/** A refresh would discard a text selection, an open dialog's context, checked boxes and typed input. */
function isUserInteracting() {
  const selector = "dialog, main :checked:is(input), main :is(input, select, pre):focus";
  return !getSelection()?.isCollapsed || !!document.querySelector(selector);
}

/** @type {(content: Child, isNewPage: boolean) => void} */
function replaceContent(content, isNewPage) {
  const container = createHtml("div", {}, content);
  if (!isNewPage && (isUserInteracting() || container.isEqualNode(main.firstChild))) return;
  const focused = main.contains(document.activeElement) ? document.activeElement : null;
  const getKey = (/** @type {Element} */ element) => element.id || element.getAttribute("href");
  main.replaceChildren(container);
  const replacement =
    focused && [...main.querySelectorAll("[id], [href]")].find((element) => getKey(element) === getKey(focused));
  if (focused || isNewPage) /** @type {HTMLElement} */ (replacement ?? main).focus({ preventScroll: true });
}

/** @type {(isNewPage: boolean) => Promise<void>} */
async function renderPage(isNewPage) {
  if (location.hash.startsWith("#token=")) {
    const token = location.hash.slice("#token=".length);
    history.replaceState(null, "", "#/");
    return signIn(token);
  }
  clearTimeout(refreshTimer);
  const renderId = ++latestRenderId;
  const [path, query] = location.hash.slice(2).split(/\?(.*)/);
  const [firstSegment, id] = path.split("/");
  const pageName = Object.hasOwn(PAGES, firstSegment) ? firstSegment : "overview";
  let content = /** @type {Child} */ (null);
  let errorMessage = "";
  try {
    if (!isSignedIn) {
      /** @type {Schemas["AccessResponse"]} */
      const { role } = await getJson("access");
      isSignedIn = true;
      session.canOperate = role === "operate";
    }
    content = await (id ? renderJobPage : PAGES[pageName])(new URLSearchParams(query), id);
  } catch (error) {
    if (error instanceof UnauthorizedError) {
      isNewPage ||= isSignedIn;
      isSignedIn = false;
      content = renderSignInForm(error.message);
    } else {
      errorMessage = /** @type {Error} */ (error).message;
    }
  }
  if (renderId !== latestRenderId) return;
  for (const link of findElement("nav").children) {
    link.ariaCurrent = link.getAttribute("href") === `#/${pageName}` ? "page" : null;
  }
  Object.assign(findElement("#error"), { hidden: !errorMessage, textContent: errorMessage });
  findElement("#sign-out").hidden = !isSignedIn;
  findElement("#role").textContent = isSignedIn && !session.canOperate ? "Read-only" : "";
  if (!errorMessage || isNewPage) replaceContent(content, isNewPage);
  document.title = `${document.querySelector("h1")?.textContent ?? "Error"} · wasmill`;
  if (isSignedIn || errorMessage) refreshTimer = window.setTimeout(refreshIfVisible, REFRESH_INTERVAL_MS);
}

function refreshIfVisible() {
  if (!document.hidden) void renderPage(false);
}

/** @type {(theme: string | null) => void} */
function setTheme(theme) {
  if (theme) localStorage.setItem("theme", (document.documentElement.dataset.theme = theme));
}

function toggleTheme() {
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  setTheme((document.documentElement.dataset.theme ?? systemTheme) === "dark" ? "light" : "dark");
}

setTheme(localStorage.getItem("theme"));
for (const name of Object.keys(PAGES)) {
  findElement("nav").append(createHtml("a", { href: `#/${name}` }, name[0].toUpperCase() + name.slice(1)));
}
findElement("#skip").addEventListener("click", () => main.focus());
findElement("#sign-out").addEventListener("click", () => signIn(""));
findElement("#theme").addEventListener("click", toggleTheme);
addEventListener("hashchange", () => renderPage(true).then(() => scrollTo(0, 0)));
addEventListener("changed", () => renderPage(false));
document.addEventListener("visibilitychange", refreshIfVisible);
void renderPage(true);
