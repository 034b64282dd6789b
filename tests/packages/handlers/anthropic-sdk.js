import Anthropic from "@anthropic-ai/sdk";
import { captureError } from "../helpers.js";

export default async (job) => {
  const client = new Anthropic({ apiKey: "test-key", authToken: null, baseURL: `${job.args.origin}/anthropic` });
  const request = { model: "test-model", max_tokens: 64, messages: [{ role: "user", content: "Grüße" }] };
  const deltas = [];
  const streamedMessage = await client.messages
    .stream(request)
    .on("text", (text) => deltas.push(text))
    .finalMessage();
  return {
    message: await client.messages.create(request),
    deltas,
    streamedMessage,
    error: await captureError(() => client.messages.create({ ...request, model: "absent" }), "status"),
  };
};
