import { createHash } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { gzipSync, inflateSync, strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import { captureError, createOrders } from "../helpers.js";

export default async () => {
  const bytes = strToU8(JSON.stringify(createOrders(500)));
  const archive = zipSync({ März: { "orders.json": bytes } }, { mtime: new Date("2024-03-01") });
  return {
    digest: createHash("sha256").update(archive).digest("hex"),
    orders: JSON.parse(strFromU8(unzipSync(archive)["März/orders.json"])).slice(-4),
    gzip: gunzipSync(gzipSync(bytes)).equals(bytes),
    error: await captureError(() => inflateSync(Uint8Array.of(7, 0, 0)), "code"),
  };
};
