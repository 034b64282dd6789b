/** HTTP clients import this module for optional HTTP/2 support. `wasmill build` rejects other importers. */

import * as constants from "unenv/node/internal/http2/constants";
import { createUnsupportedFunctions } from "./shared/errors.ts";

export default { constants: { ...constants }, ...createUnsupportedFunctions("http2", ["connect", "Http2ServerResponse"]) };
