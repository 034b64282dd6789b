import * as cheerio from "cheerio";
import { createOrders } from "../helpers.js";

export default async () => {
  const rows = createOrders(100).map(
    ({ id, total }) => `<tr data-id=${id}><td><a href="/orders/${id}">Order&nbsp;${id}</a><td class=total>${total}`,
  );
  const $ = cheerio.load(`<title>Gr&uuml;&szlig;e</title><table>${rows.join("")}</table><p>a<b>b<p>c`, { baseURI: "https://example.com/" });
  $("p").addClass("note").last().append("<i>d</i>");
  return {
    extraction: $.extract({ title: "title", totals: ["tr:nth-child(25n) .total"], link: { selector: "a", value: "href" } }),
    data: $("tr:has(a:contains('42'))").data(),
    html: $.html($("p")),
    xml: cheerio.load("<feed><Item id='1'/></feed>", { xml: true }).xml(),
  };
};
