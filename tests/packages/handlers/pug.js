import { writeFile } from "node:fs/promises";
import pug from "pug";
import { createOrders } from "../helpers.js";

export default async ({ args: { directory } }) => {
  await writeFile(`${directory}/layout.pug`, "main\n  block body");
  await writeFile(`${directory}/list.pug`, "extends layout\nblock body\n  each order in orders\n    p(id=order.id)= order.customer");
  return { text: pug.render("h1 Hello #{name}", { name: "Zoë" }), file: pug.renderFile(`${directory}/list.pug`, { orders: createOrders(5) }) };
};
