import OpenAI, { toFile } from "openai";
import { captureError } from "../helpers.js";

export default async (job) => {
  const client = new OpenAI({ apiKey: "test-key", baseURL: `${job.args.origin}/openai` });
  const request = { model: "test-model", messages: [{ role: "user", content: "Grüße" }] };
  const chunks = await Array.fromAsync(await client.chat.completions.create({ ...request, stream: true }));
  return {
    completion: await client.chat.completions.create(request),
    stream: chunks.map((chunk) => chunk.choices[0].delta.content),
    upload: await client.files.create({ purpose: "batch", file: await toFile(Buffer.from('{"id":1}\n'), "batch.jsonl") }),
    error: await captureError(() => client.chat.completions.create({ ...request, model: "absent" }), "status", "code"),
  };
};
