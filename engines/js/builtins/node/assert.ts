import "./assert/comparisons.ts";

export { default } from "assert/build/assert.js";
