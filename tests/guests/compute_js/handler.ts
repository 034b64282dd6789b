// Returns the milliseconds that each kind of computation takes.

import type { Job } from "wasmill";

export default async function compute(job: Job<number>): Promise<Record<string, number>> {
  const records = Array.from({ length: job.args }, (_, id) => ({ id, name: `User <${id}>`, email: `user${id}@example.com`, score: id / 8 }));
  const text = JSON.stringify(records);
  const escapeText = (value: string) => value.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
  const workloads = {
    JSON: () => JSON.parse(JSON.stringify(records)),
    "regular expressions": () => [...text.matchAll(/(\w+)@([\w.]+)/g)],
    templates: () => records.map(({ id, name, score }) => `<tr id="${id}"><td>${escapeText(name)}<td>${score.toFixed(2)}`).join(""),
    hashing: () => crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)),
  };
  const timings: Record<string, number> = {};
  for (const [name, workload] of Object.entries(workloads)) {
    const startedAt = performance.now();
    await workload();
    timings[name] = performance.now() - startedAt;
  }
  return timings;
}
