import { writeFile } from "node:fs/promises";
import nunjucks from "nunjucks";
import { captureError, createOrders } from "../helpers.js";

const environment = new nunjucks.Environment([], { autoescape: true }).addFilter("fixed", (amount) => amount.toFixed(2));
const invoice =
  "{% macro row(order) %}{{ order.customer }}: {{ order.total | fixed }};{% endmacro %}{% for order in orders %}{{ row(order) }}{% endfor %}";

export default async (job) => {
  await writeFile(`${job.args.directory}/layout.njk`, "<main>{% block body %}{% endblock %}</main>");
  await writeFile(`${job.args.directory}/email.njk`, '{% extends "layout.njk" %}{% block body %}{{ name | upper }}{% endblock %}');
  return {
    invoice: environment.renderString(invoice, { orders: createOrders(50) }),
    error: await captureError(() => environment.renderString("{{ 1 | absent }}")),
    file: nunjucks.configure(job.args.directory).render("email.njk", { name: "Zoë" }),
  };
};
