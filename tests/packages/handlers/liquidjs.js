import { writeFile } from "node:fs/promises";
import { Liquid } from "liquidjs";
import { captureError, createOrders } from "../helpers.js";

const engine = new Liquid({ strictFilters: true });
const invoice = engine.parse(
  "{% for order in orders %}{{ forloop.index }} {{ order.customer | escape }} {{ order.total | round: 1 }}\n{% endfor %}",
);

export default async (job) => {
  await writeFile(`${job.args.directory}/greeting.liquid`, "Hello {{ name | upcase }}");
  return {
    invoice: await engine.render(invoice, { orders: createOrders(50) }),
    date: await engine.parseAndRender('{{ time | date: "%A %-d %B %Y %H:%M", "Europe/Berlin" }}', { time: "2024-07-01T10:00:00Z" }),
    error: await captureError(() => engine.parseAndRender("{{ 1 | absent }}")),
    partial: await new Liquid({ root: job.args.directory }).parseAndRender('{% render "greeting.liquid", name: "Zoë" %}'),
  };
};
