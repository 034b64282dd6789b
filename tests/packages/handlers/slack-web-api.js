import { WebClient } from "@slack/web-api";
import { captureError } from "../helpers.js";

export default async (job) => {
  const client = new WebClient("xoxb-test", { slackApiUrl: `${job.args.origin}/slack/`, retryConfig: { retries: 0 } });
  const blocks = [{ type: "section", text: { type: "mrkdwn", text: "*Grüße*" } }];
  return {
    message: await client.chat.postMessage({ channel: "C1", text: "Grüße", blocks }),
    pagination: await Array.fromAsync(client.paginate("conversations.list", { limit: 1 })),
    error: await captureError(() => client.chat.postMessage({ channel: "absent", text: "Hello" }), "code"),
  };
};
