import { createHash } from "node:crypto";
import { createWriteStream, readFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import JSZip from "jszip";
import { captureError, createOrders } from "../helpers.js";

export default async (job) => {
  const [path, options] = [`${job.args.directory}/export.zip`, { date: new Date("2024-03-01"), createFolders: false }];
  const zip = new JSZip()
    .file("März/orders.json", JSON.stringify(createOrders(500)), options)
    .file("a.bin", Uint8Array.of(0, 255), options);
  const bytes = await zip.generateAsync({ type: "nodebuffer", compression: "DEFLATE" });
  const loaded = await JSZip.loadAsync(bytes, { checkCRC32: true });
  await pipeline(zip.generateNodeStream(), createWriteStream(path));
  return {
    digest: createHash("sha256").update(bytes).digest("hex"),
    names: Object.keys(loaded.files),
    orders: JSON.parse(await loaded.file("März/orders.json").async("string")).slice(-4),
    streamedByteCount: readFileSync(path).length,
    error: await captureError(() => JSZip.loadAsync("text")),
  };
};
