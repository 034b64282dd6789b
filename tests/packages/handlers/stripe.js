import Stripe from "stripe";
import { captureError } from "../helpers.js";

export default async (job) => {
  const { hostname, port } = new URL(job.args.origin);
  const stripe = new Stripe("sk_test_key", { host: hostname, port, protocol: "http" });
  const [payload, secret] = ['{"id":"evt_1","object":"event","type":"invoice.paid"}', "whsec_test"];
  const signature = await stripe.webhooks.generateTestHeaderStringAsync({ payload, secret });
  return {
    customer: await stripe.customers.create({ name: "Zoë", metadata: { plan: "a&b" }, preferred_locales: ["de", "en"] }),
    pagination: await stripe.invoices.list({ limit: 1, created: { gte: 1700000000 } }).autoPagingToArray({ limit: 10 }),
    error: await captureError(() => stripe.paymentIntents.create({ amount: 100, currency: "eur" }), "type", "code", "statusCode"),
    webhook: await stripe.webhooks.constructEventAsync(payload, signature, secret),
    webhookError: (await captureError(() => stripe.webhooks.constructEventAsync(payload, signature, "whsec_other"), "type")).type,
  };
};
