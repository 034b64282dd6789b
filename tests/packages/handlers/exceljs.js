import ExcelJS from "exceljs";
import { createOrders } from "../helpers.js";

export default async (job) => {
  const [workbook, path] = [new ExcelJS.Workbook(), `${job.args.directory}/orders.xlsx`];
  const sheet = workbook.addWorksheet("März");
  sheet.columns = ["id", "customer", "total"].map((key) => ({ key, header: key, width: 20 }));
  sheet.addRows(createOrders(100));
  sheet.addRow([new Date("2024-03-01"), "Sum", { formula: "SUM(C2:C101)", result: 1 }]).font = { bold: true };
  await workbook.xlsx.writeFile(path);
  const loaded = (await new ExcelJS.Workbook().xlsx.readFile(path)).getWorksheet("März");
  return {
    rows: loaded.getRows(98, 5).map((row) => row.values),
    font: loaded.getCell("B102").font,
    csv: String(await workbook.csv.writeBuffer()).slice(0, 120),
  };
};
