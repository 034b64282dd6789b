import { URL } from "../url.ts";
import { defineInterface, isObject } from "../web/webidl.ts";
import { createBody } from "./body-init.ts";
import { cloneHeaders, Headers, TOKEN } from "./headers.ts";
import { Message, type MessageState } from "./message.ts";

const DEFAULT_OPTIONS = {
  cache: "default",
  credentials: "same-origin",
  duplex: "half",
  integrity: "",
  keepalive: false,
  mode: "cors",
  redirect: "follow",
  referrer: "about:client",
  referrerPolicy: "",
};
const OPTION_NAMES = Object.keys(DEFAULT_OPTIONS) as (keyof Options)[];
const ALLOWED_VALUES: Partial<Record<keyof Options, unknown[]>> = {
  cache: ["default", "no-store", "reload", "no-cache", "force-cache", "only-if-cached"],
  credentials: ["omit", "same-origin", "include"],
  duplex: ["half"],
  mode: ["same-origin", "no-cors", "cors"],
  redirect: ["follow", "manual", "error"],
};
const STANDARD_METHODS = new Set(["DELETE", "GET", "HEAD", "OPTIONS", "POST", "PUT"]);

type Options = typeof DEFAULT_OPTIONS;
export type Init = Partial<Options> & { method?: string; headers?: unknown; body?: unknown; signal?: AbortSignal | null };

export interface RequestState extends MessageState {
  url: URL;
  method: string;
  options: Options;
  signal: AbortSignal | null;
}

export function parseUrl(input: unknown): URL {
  try {
    return new URL(input);
  } catch (cause) {
    throw new TypeError(`Failed to parse URL from ${input}`, { cause });
  }
}

function normalizeMethod(method: string): string {
  const upperCase = method.toUpperCase();
  if (STANDARD_METHODS.has(upperCase)) return upperCase;
  if (!TOKEN.test(method)) throw new TypeError(`'${method}' is not a valid HTTP method.`);
  if (["CONNECT", "TRACE", "TRACK"].includes(upperCase)) throw new TypeError(`'${method}' HTTP method is unsupported.`);
  return method;
}

function mergeOptions(options: Options, init: Init): Options {
  for (const name of OPTION_NAMES) {
    if (init[name] === undefined) continue;
    const value = name === "keepalive" ? Boolean(init[name]) : `${init[name]}`;
    const allowedValues = ALLOWED_VALUES[name];
    if (allowedValues?.includes(value) === false) throw new TypeError(`${name} must be one of ${allowedValues.join(", ")}, not "${value}"`);
    options = { ...options, [name]: value };
  }
  return options;
}

let findState: (input: unknown) => RequestState | undefined;

/** Implements the constructor of `Request`. `fetch` calls it too, and needs no `Request` object. */
export function createRequestState(input: unknown, optionalInit: Init | null | undefined): RequestState {
  const init = optionalInit ?? {};
  if (!isObject(init)) throw new TypeError(`the options of a request must be an object, not ${typeof init}`);
  const original = findState(input);
  const url = original?.url ?? parseUrl(input);
  const options = mergeOptions(original?.options ?? DEFAULT_OPTIONS, init);
  const method = init.method === undefined ? (original?.method ?? "GET") : normalizeMethod(`${init.method}`);
  const signal = init.signal === undefined ? (original?.signal ?? null) : init.signal;
  if (signal !== null && typeof signal.addEventListener !== "function") throw new TypeError("signal must be an AbortSignal");
  const headers = init.headers === undefined && original ? cloneHeaders(original.headers) : new Headers(init.headers);
  const bodyInit = init.body ?? null;
  if ((bodyInit !== null || original?.body) && (method === "GET" || method === "HEAD")) {
    throw new TypeError("Request with GET/HEAD method cannot have body.");
  }
  const body = bodyInit === null ? (original?.body?.transfer() ?? null) : createBody(bodyInit, headers);
  return { url, method, options, signal, headers, body };
}

/** Unlike the standard's, it accepts a URL with credentials, which `fetch` sends as Basic authentication. */
export class Request extends Message {
  readonly #state: RequestState;
  #signal: AbortSignal | undefined;

  static {
    findState = (input) => (isObject(input) && #state in input ? input.#state : undefined);
    for (const name of OPTION_NAMES) {
      Object.defineProperty(this.prototype, name, {
        configurable: true,
        get(this: Request) {
          return this.#state.options[name];
        },
      });
    }
  }

  constructor(input: unknown, init: Init | undefined = undefined) {
    const state = createRequestState(input, init);
    super(state);
    this.#state = state;
  }

  get url(): string {
    return this.#state.url.href;
  }

  get method(): string {
    return this.#state.method;
  }

  get destination(): string {
    return "";
  }

  get signal(): AbortSignal {
    return (this.#signal ??= followSignal(this.#state.signal));
  }

  clone(): Request {
    const { url, headers, body } = this.#state;
    const clone = new Request(url);
    Object.assign(clone.#state, this.#state, { headers: cloneHeaders(headers), body: body?.clone() ?? null });
    return clone;
  }
}

/** `source` can be a package's own implementation, which `AbortSignal.any` rejects. */
function followSignal(source: AbortSignal | null): AbortSignal {
  if (source?.aborted) return AbortSignal.abort(source.reason);
  const controller = new AbortController();
  source?.addEventListener("abort", () => controller.abort(source.reason), { once: true });
  return controller.signal;
}

defineInterface(Request, "Request");
