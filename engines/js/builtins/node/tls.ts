/** HTTP clients import this module for proxies. `wasmill build` rejects other importers. */

import { createUnsupportedFunctions } from "./shared/errors.ts";

export default createUnsupportedFunctions("tls", ["connect", "checkServerIdentity", "createSecureContext", "TLSSocket"]);
