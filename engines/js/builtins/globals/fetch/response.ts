import { defineInterface } from "../web/webidl.ts";
import { createBody } from "./body-init.ts";
import { cloneHeaders, createImmutableHeaders, Headers } from "./headers.ts";
import { Message, type MessageState } from "./message.ts";
import { parseUrl } from "./request.ts";

export const NULL_BODY_STATUSES = [101, 103, 204, 205, 304];
export const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

const STATE_KEY = Symbol();

interface ResponseState extends MessageState {
  type: ResponseType;
  url: string;
  redirected: boolean;
  status: number;
  statusText: string;
}

function createState(bodyInit: unknown, init: ResponseInit | null | undefined, textType?: string): ResponseState {
  const status = init?.status === undefined ? 200 : Math.trunc(init.status);
  if (!(status >= 200 && status <= 599)) throw new RangeError(`status must be from 200 to 599, not ${init?.status}`);
  const statusText = init?.statusText === undefined ? "" : `${init.statusText}`;
  if (/[^\t -~\x80-\xff]/.test(statusText)) throw new TypeError(`statusText ${JSON.stringify(statusText)} contains an invalid character`);
  if (bodyInit !== null && NULL_BODY_STATUSES.includes(status)) throw new TypeError(`a response with status ${status} cannot have a body`);
  const headers = new Headers(init?.headers);
  const body = bodyInit === null ? null : createBody(bodyInit, headers, textType);
  return { type: "default", url: "", redirected: false, status, statusText, headers, body };
}

export function createResponse(state: ResponseState): Response {
  return new Response(STATE_KEY, state);
}

export class Response extends Message {
  readonly #state: ResponseState;

  constructor(body: unknown = null, init?: ResponseInit | ResponseState) {
    const state = body === STATE_KEY ? (init as ResponseState) : createState(body, init as ResponseInit);
    super(state);
    this.#state = state;
  }

  static json(data: unknown, init?: ResponseInit): Response {
    const text = JSON.stringify(data);
    if (text === undefined) throw new TypeError(`a value of type ${typeof data} is not JSON serializable`);
    return createResponse(createState(text, init, "application/json"));
  }

  static redirect(url: unknown, status = 302): Response {
    const headers = createImmutableHeaders([["location", parseUrl(url).href]]);
    if (!REDIRECT_STATUSES.includes(Number(status)))
      throw new RangeError(`status must be one of ${REDIRECT_STATUSES.join(", ")}, not ${status}`);
    return createResponse({ ...createState(null, { status }), headers });
  }

  static error(): Response {
    return createResponse({ ...createState(null, null), type: "error", status: 0, headers: createImmutableHeaders([]) });
  }

  get type(): ResponseType {
    return this.#state.type;
  }

  get url(): string {
    return this.#state.url;
  }

  get redirected(): boolean {
    return this.#state.redirected;
  }

  get status(): number {
    return this.#state.status;
  }

  get ok(): boolean {
    return this.#state.status >= 200 && this.#state.status <= 299;
  }

  get statusText(): string {
    return this.#state.statusText;
  }

  clone(): Response {
    const { headers, body } = this.#state;
    return createResponse({ ...this.#state, headers: cloneHeaders(headers), body: body?.clone() ?? null });
  }
}

defineInterface(Response, "Response");
