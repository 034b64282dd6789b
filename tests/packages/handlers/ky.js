import ky from "ky";
import { captureError } from "../helpers.js";

export default async (job) => {
  const retryCounts = [];
  const hooks = { beforeRetry: [({ retryCount }) => void retryCounts.push(retryCount)] };
  const client = ky.create({ baseUrl: job.args.origin, headers: { "x-trace": "7" }, retry: { delay: () => 1 }, hooks });
  return {
    json: await client.post("echo", { json: { name: "Zoë" }, searchParams: { page: 2 } }).json(),
    retry: await client.put("retry/ky", { json: { id: 1 } }).json(),
    retryCounts,
    gzip: await client.get("gzip").text(),
    error: await captureError(() => client.get("absent"), "data"),
    timeout: await captureError(() => client.get("pending", { timeout: 50, retry: 0 })),
  };
};
