import http, { type ClientRequest } from "node:http";
import { parseParameters } from "./http/options.ts";

class Agent extends http.Agent {
  defaultPort = 443;
  protocol = "https:";
}

function request(...parameters: unknown[]): ClientRequest {
  const [options, callback] = parseParameters(parameters);
  return new http.ClientRequest({ ...options, _defaultAgent: https.globalAgent }, callback);
}

const https = {
  request,
  get: (...parameters: unknown[]) => request(...parameters).end(),
  globalAgent: new Agent({ keepAlive: true }),
  Agent,
};

export default https;
