import { Resend } from "resend";

export default async (job) => {
  const resend = new Resend("re_test", { baseUrl: `${job.args.origin}/resend` });
  const email = { from: "shop@example.com", to: "zoe@example.com", subject: "Grüße", html: "<p>Paid</p>" };
  return {
    email: (await resend.emails.send({ ...email, attachments: [{ filename: "a.csv", content: Buffer.from("id\n1\n") }] })).data,
    batch: (await resend.batch.send([email, { ...email, replyTo: "help@example.com" }])).data,
    error: (await resend.emails.send({ ...email, to: "invalid" })).error,
  };
};
