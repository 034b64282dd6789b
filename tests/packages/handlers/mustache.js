import Mustache from "mustache";
import { captureError, createOrders } from "../helpers.js";

const template = "{{#bold}}{{title}}{{/bold}}{{#orders}}{{> row}}{{/orders}}{{^refunds}}No refunds{{/refunds}}";
const bold = () => (text, render) => `<b>${render(text)}</b>`;

export default async () => ({
  invoice: Mustache.render(template, { title: "A & B", orders: createOrders(50), bold }, { row: "{{id}} {{customer}} {{{customer}}}\n" }),
  error: await captureError(() => Mustache.render("{{#a}}", {})),
});
