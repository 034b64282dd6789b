import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { config, Decimal, type Job, secret, Snooze, sql } from "wasmill";
import { Test } from "wasmill/testing";

async function charge(job: Job) {
  const sendPayment = () => fetch(config<{ url: string }>().url, { method: "POST", body: secret("key") });
  const receipt = await job.step("pay", async () => (await sendPayment()).json());
  const rowCount = sql.executeMany("add", [...sql.query("read")]);
  job.spawn("mail", receipt);
  job.progress(1, 2);
  job.sleep("payment delay", 60_000);
  return [job.attempt, job.tenant, rowCount, [...job.parents()].map((parent) => parent.result)];
}

test("fakes keep steps and commit only on success", async () => {
  const fake = new Test({
    tenant: "acme",
    config: { url: "https://pay.test/" },
    secrets: { key: "k" },
    parents: ["first", "second"],
    fetch: () => Response.json("paid"),
    sql: (name) => (name === "read" ? [{ n: 1 }, { n: 2 }] : []),
  });
  await assert.rejects(fake.run(charge, {}), Snooze);
  assert.deepEqual([fake.children, fake.writes, fake.progress], [[], [], [1, 2]]);
  for (const attempt of [2, 3]) {
    assert.deepEqual(await fake.run(charge, {}), [attempt, "acme", 2, ["first", "second"]]);
    assert.deepEqual([fake.children, fake.writes], [[["mail", "paid"]], [["add", { n: 1 }], ["add", { n: 2 }]]]);
  }
  assert.deepEqual(fake.requests.map((request) => request.url), ["https://pay.test/"]);
});

test("a catch block cannot hide a sleep or have an effect after it", async () => {
  async function ship(job: Job): Promise<string> {
    job.sleep("zero delay", 0);
    try {
      job.sleep("shipping delay", 60_000);
      return "shipped";
    } catch {
      await fetch("https://pay.test/refund").catch(() => {});
      return "refunded";
    }
  }
  const fake = new Test({ fetch: () => new Response() });
  await assert.rejects(fake.run(ship, {}), new Snooze(60_000));
  assert.deepEqual(fake.requests, []);
  assert.equal(await fake.run(ship, {}), "shipped");
});

test("numbers keep their digits", async () => {
  const row = { id: 9007199254740993n, amounts: [new Decimal("12345678901234567.89"), 0.1, 1e300] };
  const fake = new Test({ sql: (_, parameters) => [parameters] });
  assert.deepEqual(await fake.run((job) => job.step("read", () => [...sql.query("read", job.args)]), row), [row]);
});

test("URLs are normalized and responses decoded", async () => {
  const headers = { "content-encoding": "gzip", "content-type": "text/plain; charset=iso-8859-1" };
  const fake = new Test({ fetch: () => new Response(gzipSync(Buffer.from("Zoë", "latin1")), { headers }) });
  assert.equal(await fake.run(async () => (await fetch(" https://ada:pass@bücher.test/a b ")).clone().text(), {}), "Zoë");
  assert.equal(fake.requests[0].url, "https://xn--bcher-kva.test/a%20b");
  assert.equal(fake.requests[0].headers.get("authorization"), "Basic YWRhOnBhc3M=");
});
