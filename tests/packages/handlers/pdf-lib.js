import { createHash } from "node:crypto";
import { PDFDocument, rgb, StandardFonts } from "pdf-lib";
import { captureError, createOrders } from "../helpers.js";

export default async () => {
  const document = await PDFDocument.create({ updateMetadata: false });
  const [font, page] = [await document.embedFont(StandardFonts.Helvetica), document.addPage()];
  document.setTitle("Rechnung März");
  for (const { id, total } of createOrders(30))
    page.drawText(`Order ${id}: ${total} €`, { x: 50, y: 800 - id * 20, size: 12, font, color: rgb(0, 0, 0.5) });
  document.getForm().createTextField("name").addToPage(page);
  const bytes = await document.save();
  const [loaded, merged] = [await PDFDocument.load(bytes), await PDFDocument.create()];
  for (const copy of await merged.copyPages(loaded, [0, 0])) merged.addPage(copy);
  return {
    digest: createHash("sha256").update(bytes).digest("hex"),
    loaded: [
      loaded.getTitle(),
      loaded
        .getForm()
        .getFields()
        .map((field) => field.getName()),
    ],
    mergedPageCount: merged.getPageCount(),
    error: await captureError(() => font.encodeText("李")),
  };
};
