/** Converts the parameters of `http.request`. */

import type { RequestOptions } from "node:https";
import { createError, createUnsupportedError } from "../shared/errors.ts";

export type Options = RequestOptions & { _defaultAgent?: object };

/** The host opens the connection, and ignoring these would change its destination or its security. */
const CONNECTION_OPTIONS = ["socketPath", "createConnection", "lookup", "localAddress", "ca", "cert", "key", "pfx", "proxy", "proxyEnv"];
/** A subclass of `Agent` overrides these to use a proxy or to filter addresses. */
const AGENT_METHODS = ["addRequest", "createSocket", "createConnection"];

function convertUrl(input: string | URL): Options {
  const { protocol, hostname, port, pathname, search, username, password } = new URL(input);
  const auth = username || password ? decodeURIComponent(`${username}:${password}`) : undefined;
  return { protocol, hostname, port, path: pathname + search, auth };
}

export function parseParameters(parameters: unknown[]): [Options, ((response: unknown) => void) | undefined] {
  const [first, second] = parameters;
  const hasUrl = typeof first === "string" || first instanceof URL;
  const options = hasUrl ? { ...convertUrl(first), ...(typeof second === "object" && second) } : { ...(first as Options) };
  return [options, parameters.find((parameter) => typeof parameter === "function") as undefined];
}

export function validateConnectionOptions(options: Options): void {
  const agent = Object(options.agent || options._defaultAgent);
  for (const source of [options, Object(agent.options)]) {
    const name = CONNECTION_OPTIONS.find((option) => source[option]);
    if (name) throw createUnsupportedError(`The ${name} option of an HTTP request`);
  }
  const method = AGENT_METHODS.find((name) => agent[name]);
  if (method) throw createUnsupportedError(`An HTTP agent with its own ${method} method`);
}

export function createUrl(options: Options, expectedProtocol: string): URL {
  const protocol = options.protocol || expectedProtocol;
  if (protocol !== expectedProtocol) {
    throw createError(TypeError, "ERR_INVALID_PROTOCOL", `Protocol "${protocol}" not supported. Expected "${expectedProtocol}"`);
  }
  const [host, port, path] = [options.hostname || options.host || "localhost", options.port || options.defaultPort, options.path || "/"];
  if (/[^\x21-\xff]/.test(path)) throw createError(TypeError, "ERR_UNESCAPED_CHARACTERS", "Request path contains unescaped characters");
  if (!path.startsWith("/")) throw createUnsupportedError(`An HTTP request whose path "${path}" does not start with a slash`);
  if (/[/\\?#@]/.test(host)) throw createError(TypeError, "ERR_INVALID_URL", `Invalid host "${host}"`);
  const url = new URL(`${protocol}//${host.includes(":") && !host.startsWith("[") ? `[${host}]` : host}${path.replaceAll("#", "%23")}`);
  if (port) url.port = String(validatePort(port));
  return url;
}

function validatePort(port: string | number): number {
  if (/^\d+$/.test(String(port)) && Number(port) < 65536) return Number(port);
  throw createError(RangeError, "ERR_SOCKET_BAD_PORT", `Port should be >= 0 and < 65536. Received ${port}`);
}

export function validateHeaderName(name: unknown, label = "Header name"): void {
  if (typeof name === "string" && /^[\w!#$%&'*+.^`|~-]+$/.test(name)) return;
  throw createError(TypeError, "ERR_INVALID_HTTP_TOKEN", `${label} must be a valid HTTP token ["${name}"]`);
}

export function validateHeaderValue(name: string, value: unknown): void {
  if (value === undefined) throw createError(TypeError, "ERR_HTTP_INVALID_HEADER_VALUE", `Invalid value "undefined" for header "${name}"`);
  if (/[^\t\x20-\x7e\x80-\xff]/.test(String(value))) {
    throw createError(TypeError, "ERR_INVALID_CHAR", `Invalid character in header content ["${name}"]`);
  }
}
