import Handlebars from "handlebars";
import { captureError, createOrders } from "../helpers.js";

Handlebars.registerHelper("currency", (amount) => amount.toLocaleString("en-US", { style: "currency", currency: "USD" }));
Handlebars.registerPartial("row", "<li>{{@index}} {{customer}}: {{currency total}}</li>");
const renderInvoice = Handlebars.compile("<h1>{{title}}</h1>{{#each orders}}{{> row}}{{else}}No orders{{/each}}{{{footer}}}");

export default async () => ({
  invoice: renderInvoice({ title: "A & B", orders: createOrders(50), footer: "<hr>" }),
  empty: renderInvoice({ orders: [] }),
  error: await captureError(() => Handlebars.compile("{{#if a}}{{/each}}")({})),
});
