import { createWriteStream, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { ZipArchive } from "archiver";

export default async ({ args: { directory } }) => {
  mkdirSync(`${directory}/input`);
  writeFileSync(`${directory}/input/b.txt`, "b".repeat(100));
  const [archive, date] = [new ZipArchive({ store: true }), new Date("2024-03-01")];
  const completion = pipeline(archive, createWriteStream(`${directory}/a.zip`));
  archive.append("Grüße", { name: "a.txt", date }).directory(`${directory}/input`, "input", { date, mode: 0o644 });
  await Promise.all([archive.finalize(), completion]);
  return readFileSync(`${directory}/a.zip`, "base64");
};
