export { strict as default } from "node:assert";
