import { createReadStream, writeFileSync } from "node:fs";
import { parse } from "csv-parse";
import { parse as parseSync } from "csv-parse/sync";
import { captureError, createOrders } from "../helpers.js";

export default async (job) => {
  const path = `${job.args.directory}/orders.csv`;
  const rows = createOrders(500).map(({ id, customer, total }) => `${id},"${customer.replaceAll('"', '""')}",${total}\r\n`);
  writeFileSync(path, `\ufeffid,customer,total\r\n${rows.join("")}`);
  const records = await Array.fromAsync(
    createReadStream(path, { highWaterMark: 1000 }).pipe(parse({ bom: true, columns: true, cast: true })),
  );
  return {
    stream: [records.length, records.slice(-4)],
    options: parseSync('# comment\n a ; "b\nc" \n', { delimiter: ";", comment: "#", trim: true }),
    error: await captureError(() => parseSync("a,b\n1\n"), "code", "lines"),
  };
};
