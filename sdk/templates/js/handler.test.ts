import assert from "node:assert/strict";
import { test } from "node:test";
import { Test } from "wasmill/testing";
import hello from "./handler.ts";

test("greets by name", async () => {
  assert.equal(await new Test().run(hello, { name: "Ada" }), "Hello, Ada!");
});
