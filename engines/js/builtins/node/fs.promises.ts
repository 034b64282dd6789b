export { promises as default } from "node:fs";
