/** The client half of the module. */

import { maxHeaderSize, METHODS, STATUS_CODES } from "unenv/node/internal/http/constants";
import { Agent } from "./http/agent.ts";
import { ClientRequest } from "./http/client-request.ts";
import { IncomingMessage } from "./http/incoming-message.ts";
import { parseParameters, validateHeaderName, validateHeaderValue } from "./http/options.ts";
import { createUnsupportedFunctions } from "./shared/errors.ts";

function request(...parameters: unknown[]): ClientRequest {
  const [options, callback] = parseParameters(parameters);
  return new ClientRequest({ ...options, _defaultAgent: http.globalAgent }, callback);
}

const http = {
  request,
  get: (...parameters: unknown[]) => request(...parameters).end(),
  globalAgent: new Agent({ keepAlive: true }),
  Agent,
  ClientRequest,
  IncomingMessage,
  METHODS,
  STATUS_CODES,
  maxHeaderSize,
  validateHeaderName,
  validateHeaderValue,
  // Clients import it to recognize a destination of `pipe`.
  ...createUnsupportedFunctions("http", ["ServerResponse"]),
};

export default http;
