import axios from "axios";
import { captureError } from "../helpers.js";

export default async (job) => {
  const client = axios.create({ baseURL: job.args.origin, proxy: false, auth: { username: "zoë", password: "test" } });
  client.interceptors.request.use((config) => ({ ...config, headers: config.headers.set("x-trace", "7") }));
  const form = new FormData();
  form.append("file", new File(["row"], "a.csv"));
  return {
    query: (await client.get("/echo", { params: { ids: [1, 2], since: new Date(0), text: "a b&ü" } })).data,
    json: (await client.post("/echo", { name: "Zoë" })).data,
    form: (await client.post("/echo", new URLSearchParams({ name: "Zoë" }))).data,
    multipart: (await client.post("/echo", form)).data,
    redirect: (await client.get("/redirect")).data.url,
    gzip: (await client.get("/gzip", { responseType: "arraybuffer" })).data.byteLength,
    error: await captureError(() => client.get("/absent"), "code", "status"),
    timeout: (await captureError(() => client.get("/pending", { timeout: 50 }))).message,
  };
};
