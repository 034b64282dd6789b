// Started by tests/e2e/dashboard.rs, against its host and jobs.

import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";
import { launchBrowser } from "./launch.js";

const { ORIGIN, OPERATOR_TOKEN, READ_TOKEN, JOB, MARKUP, SCREENSHOTS } = process.env;
const browser = await launchBrowser();
const errors = [];
after(() => browser.close());
afterEach(() => assert.deepEqual(errors.splice(0), []));

async function openDashboard(token, options) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(30_000);
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("dialog", (dialog) => errors.push(dialog.message()));
  page.on(
    "console",
    (message) => message.type() === "error" && !message.text().includes("401") && errors.push(message.text()),
  );
  page.on("request", (request) => request.url().startsWith(ORIGIN) || errors.push(request.url()));
  await page.goto(`${ORIGIN}/#token=${token}`);
  await page.locator("h1").waitFor();
  return page;
}

const waitForText = (page, text) =>
  page.locator(":is(main, #notice)").getByText(text).filter({ visible: true }).first().waitFor();

async function focusWithTab(page, name) {
  for (let pressCount = 0; pressCount < 200; pressCount++) {
    await page.keyboard.press("Tab");
    if (
      (await page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent)).startsWith(
        name,
      )
    )
      return;
  }
  assert.fail(`the Tab key does not focus ${name}`);
}

for (const colorScheme of ["light", "dark"]) {
  test(`every page renders its data as text, in the ${colorScheme} theme`, async () => {
    const page = await openDashboard(READ_TOKEN, { colorScheme });
    assert.equal(page.url(), `${ORIGIN}/#/`);
    const expectedTexts = {
      overview: ["Throughput", "Backlog", "Pickup latency", "Failures"],
      "jobs?state=failed&tenant=acme": [`${MARKUP} 2`],
      [`jobs/${JOB}`]: [
        MARKUP,
        "9007199254740993",
        "3 of 4,000,000,000,000,000",
        "charge",
        "not yet",
        "Attempt 2",
        "Fuel",
        "Workflow",
      ],
      failures: ["<img src=x onerror=alert(#)> #"],
      plugins: ["Hosts differ", "not WebAssembly", "children", /\/ .+ of 256 MiB/],
      queues: ["mail", "free:*"],
      schedules: ["nightly"],
      hosts: ["listening", "other"],
      tenants: [MARKUP, "acme"],
    };
    for (const [path, texts] of Object.entries(expectedTexts)) {
      await page.goto(`${ORIGIN}/#/${path}`);
      for (const text of texts) await waitForText(page, text);
      assert.equal(await page.locator("main img, main button:not(#search)").count(), 0);
      if (path === `jobs/${JOB}`)
        assert.deepEqual([await page.locator(".node").count(), await page.locator(".edge").count()], [3, 3]);
      await page.screenshot({
        path: `${SCREENSHOTS}/${path.replace(/\W.*\D$|\W/, "")}-${colorScheme}.png`,
        fullPage: true,
      });
    }
    const isDark = () => page.evaluate(() => parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128);
    assert.equal(await isDark(), colorScheme === "dark");
    await page.click("#theme");
    assert.equal(await isDark(), colorScheme !== "dark");
    await page.close();
  });
}

test("an operator signs in, pauses, retries and cancels by keyboard alone", async () => {
  const page = await openDashboard("invalid");
  await waitForText(page, "not valid");
  const activateControl = async (name, key = "Enter") => {
    await focusWithTab(page, name);
    await page.keyboard.press(key);
  };
  await page.keyboard.press("Tab");
  await page.keyboard.type(`${OPERATOR_TOKEN}\n`);
  await waitForText(page, "Throughput");
  await activateControl("Queues");
  await waitForText(page, "mail");
  await activateControl("Pause");
  await waitForText(page, "Resume");
  await page.keyboard.press("Enter");
  await waitForText(page, "Resumed default");

  await page.goto(`${ORIGIN}/#/jobs?state=failed`);
  await waitForText(page, `${MARKUP} 2`);
  await activateControl("Select job", "Space");
  await activateControl("Retry");
  await activateControl("Confirm");
  await waitForText(page, "Jobs retried: 1");

  await page.goto(`${ORIGIN}/#/jobs?queue=mail`);
  await waitForText(page, "Older jobs");
  await activateControl("Cancel");
  await activateControl("Confirm");
  await waitForText(page, "Jobs cancelled: 60");
  await page.close();
});

test("a page refreshes automatically", async () => {
  const page = await openDashboard(READ_TOKEN);
  await page.goto(`${ORIGIN}/#/jobs?kind=late`);
  await waitForText(page, "No job matches");
  const headers = { authorization: `Bearer ${OPERATOR_TOKEN}`, "content-type": "application/json" };
  await fetch(`${ORIGIN}/api/jobs`, { method: "POST", headers, body: '{"kind": "late", "tenant": "new-tenant"}' });
  await waitForText(page, "new-tenant");
  await page.close();
});

test("a revoked token shows the sign-in form, even while an input has focus", async () => {
  const page = await openDashboard(READ_TOKEN);
  await page.goto(`${ORIGIN}/#/jobs?kind=late`);
  await page.locator("main input").first().focus();
  await page.evaluate(() => sessionStorage.setItem("token", "revoked"));
  await waitForText(page, "not valid");
  await page.close();
});
