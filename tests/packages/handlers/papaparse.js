import { createReadStream, writeFileSync } from "node:fs";
import Papa from "papaparse";
import { createOrders } from "../helpers.js";

export default async (job) => {
  const [path, csv] = [`${job.args.directory}/orders.csv`, Papa.unparse(createOrders(500))];
  writeFileSync(path, csv);
  const { data } = await new Promise((complete, error) =>
    Papa.parse(createReadStream(path, "utf8"), { header: true, dynamicTyping: true, complete, error }),
  );
  return {
    csv: csv.slice(0, 200),
    stream: [data.length, data.slice(-4)],
    delimiterDetection: Papa.parse("a;b\n1;2024-03-01T00:00:00Z", { header: true, dynamicTyping: true }),
    errors: Papa.parse('a,b\n1,"2', { header: true }).errors,
  };
};
