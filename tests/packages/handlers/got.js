import got from "got";
import { captureError } from "../helpers.js";

export default async (job) => {
  const client = got.extend({ prefixUrl: job.args.origin, headers: { "x-trace": "1" } });
  return {
    post: await client.post("echo", { json: { name: "Zoë" } }).json(),
    redirect: await client("redirect").json(),
    gzip: await client("gzip").text(),
    status: await client("absent").catch(({ code, response }) => [code, response.statusCode]),
    timeout: await captureError(() => client("pending", { timeout: { request: 50 }, retry: { limit: 0 } }), "code"),
  };
};
