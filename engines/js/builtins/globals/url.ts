import { loadNative } from "../../kernel/api.ts";
import { linkSearchParams, URLSearchParams } from "./web/url-search-params.ts";
import { defineInterface } from "./web/webidl.ts";

export { URLSearchParams };

/** `parseUrl` and `setComponent` return one line for each of these, in this order. */
const COMPONENT_NAMES = ["href", "protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"] as const;
const SEARCH_INDEX = COMPONENT_NAMES.indexOf("search");

const { parseUrl, setComponent, getOrigin } = loadNative<{
  parseUrl(input: string, base: string | undefined): string | undefined;
  setComponent(href: string, name: string, value: string): string;
  getOrigin(href: string): string;
}>("url");

function parseComponents(input: unknown, base?: unknown): string[] {
  const lines = parseUrl(`${input}`, base === undefined ? base : `${base}`);
  if (lines !== undefined) return lines.split("\n");
  throw Object.assign(new TypeError("Invalid URL"), { code: "ERR_INVALID_URL", input: `${input}` }, base !== undefined && { base: `${base}` });
}

export class URL {
  #components: string[];
  #searchParams: URLSearchParams | undefined;
  /** Defers serialization, so that appending many parameters takes linear time. */
  #isSearchStale = false;
  declare href: string;
  declare protocol: string;
  declare username: string;
  declare password: string;
  declare host: string;
  declare hostname: string;
  declare port: string;
  declare pathname: string;
  declare search: string;
  declare hash: string;

  static {
    for (const [index, name] of COMPONENT_NAMES.entries()) {
      Object.defineProperty(this.prototype, name, {
        configurable: true,
        get(this: URL) {
          return this.#getComponents()[index];
        },
        set(this: URL, value: unknown) {
          this.#components = name === "href" ? parseComponents(value) : setComponent(this.#getComponents()[0], name, `${value}`).split("\n");
          this.#isSearchStale = false;
          if (this.#searchParams && (name === "href" || name === "search")) this.#linkSearchParams(this.#searchParams);
        },
      });
    }
  }

  constructor(input: unknown, base: unknown = undefined) {
    this.#components = parseComponents(input, base);
  }

  static canParse(input: unknown, base?: unknown): boolean {
    return parseUrl(`${input}`, base === undefined ? base : `${base}`) !== undefined;
  }

  static parse(input: unknown, base?: unknown): URL | null {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  #getComponents(): string[] {
    if (this.#isSearchStale) this.#components = setComponent(this.#components[0], "search", `${this.#searchParams}`).split("\n");
    this.#isSearchStale = false;
    return this.#components;
  }

  #linkSearchParams(params: URLSearchParams): URLSearchParams {
    linkSearchParams(params, this.#components[SEARCH_INDEX], () => (this.#isSearchStale = true));
    return params;
  }

  get origin(): string {
    return getOrigin(this.#components[0]);
  }

  get searchParams(): URLSearchParams {
    return (this.#searchParams ??= this.#linkSearchParams(new URLSearchParams()));
  }

  toString(): string {
    return this.#getComponents()[0];
  }

  toJSON(): string {
    return this.#getComponents()[0];
  }
}

defineInterface(URL, "URL");
