import fetch from "node-fetch";
import { captureError } from "../helpers.js";

export default async ({ args: { origin } }) => {
  const init = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ name: "Zoë" }) };
  return {
    post: await (await fetch(`${origin}/echo`, init)).json(),
    redirect: await (await fetch(`${origin}/redirect`)).json(),
    gzip: await (await fetch(`${origin}/gzip`)).text(),
    status: (await fetch(`${origin}/absent`)).status,
    timeout: await captureError(() => fetch(`${origin}/pending`, { signal: AbortSignal.timeout(50) })),
  };
};
