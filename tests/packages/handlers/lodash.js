import _ from "lodash";
import { createOrders } from "../helpers.js";

const renderGreeting = _.template("Hello <%- customer %>");

export default async () => {
  const orders = createOrders(500);
  const original = { date: new Date(0), map: new Map([[1, { a: 1 }]]), bytes: Buffer.from("a"), pattern: /a/g };
  return {
    totals: _(orders)
      .groupBy("customer")
      .mapValues((group) => _.round(_.sumBy(group, "total"), 2))
      .value(),
    order: _.orderBy(orders, ["customer", "total"], ["asc", "desc"]).slice(0, 3),
    merge: _.merge({ a: [{ b: 1 }] }, _.set({}, "a[0].c", 2)),
    clone: [_.isEqual(_.cloneDeep(original), original), _.isBuffer(original.bytes), _.isTypedArray(original.bytes), _.isMap(original.map)],
    strings: [_.kebabCase("Grüße aus KölnSüd"), _.truncate("👩‍👩‍👧 family order", { length: 8 }), renderGreeting(orders[1])],
    debounce: await new Promise((resolve) => [1, 2, 3].forEach(_.debounce(resolve, 5))),
  };
};
