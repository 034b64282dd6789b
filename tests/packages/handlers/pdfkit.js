import { createWriteStream, readFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import PDFDocument from "pdfkit";
import { createOrders } from "../helpers.js";

export default async (job) => {
  const path = `${job.args.directory}/invoice.pdf`;
  // Deflate implementations produce different bytes.
  const document = new PDFDocument({ compress: false, info: { Title: "Rechnung März", CreationDate: new Date(0) } });
  document.font("Helvetica-Bold").fontSize(18).text("Rechnung März", { align: "center" }).font("Helvetica").fontSize(10);
  document.table({ data: createOrders(10).map(({ id, total }) => [`Order ${id}`, `${total} €`]) });
  document.addPage().text("Payment is due in thirty days. ".repeat(20), { align: "justify", columns: 2 }).end();
  await pipeline(document, createWriteStream(path));
  return { lines: readFileSync(path, "latin1").replaceAll("\0", "").split("\n") };
};
