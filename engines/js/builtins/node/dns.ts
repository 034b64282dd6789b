/** HTTP clients import this module for optional caching. `wasmill build` rejects other importers. */

import { createUnsupportedFunctions } from "./shared/errors.ts";

export default {
  ...createUnsupportedFunctions("dns", ["lookup", "Resolver"]),
  promises: createUnsupportedFunctions("dns.promises", ["lookup", "Resolver"]),
  getDefaultResultOrder: () => "verbatim",
  ADDRCONFIG: 32,
  ALL: 16,
  V4MAPPED: 8,
};
