import { loadNative } from "../../../kernel/api.ts";
import { appendEntries, defineIterableInterface, isObject, iterateEntries, replaceEntry, toUsvString } from "./webidl.ts";

type Entry = [string, string];

const { parseQuery, encodeQueryComponent } = loadNative<{
  parseQuery(query: string): Entry[];
  encodeQueryComponent(text: string): string;
}>("url");

/** Replaces the entries with those of a URL's `search`, and registers the URL's callback for later changes. */
export let linkSearchParams: (params: URLSearchParams, search: string, onChange: () => void) => void;

export class URLSearchParams {
  #entries: Entry[] = [];
  #onChange: (() => void) | undefined;
  declare [Symbol.iterator]: () => Iterator<Entry>;

  static {
    linkSearchParams = (params, search, onChange) => {
      params.#entries = parseQuery(search.slice(1));
      params.#onChange = onChange;
    };
  }

  constructor(init: unknown = "") {
    if (isObject(init)) appendEntries(init, (name, value) => this.#entries.push([toUsvString(name), toUsvString(value)]));
    else if (init !== "") this.#entries = parseQuery(`${init}`.replace(/^\?/, ""));
  }

  get size(): number {
    return this.#entries.length;
  }

  append(name: string, value: string): void {
    this.#entries.push([toUsvString(name), toUsvString(value)]);
    this.#onChange?.();
  }

  delete(name: string, value?: string): void {
    const isMatch = createMatcher(name, value);
    this.#entries = this.#entries.filter((entry) => !isMatch(entry));
    this.#onChange?.();
  }

  get(name: string): string | null {
    return this.#entries.find(createMatcher(name))?.[1] ?? null;
  }

  getAll(name: string): string[] {
    return this.#entries.filter(createMatcher(name)).map((entry) => entry[1]);
  }

  has(name: string, value?: string): boolean {
    return this.#entries.some(createMatcher(name, value));
  }

  set(name: string, value: string): void {
    this.#entries = replaceEntry(this.#entries, [toUsvString(name), toUsvString(value)]);
    this.#onChange?.();
  }

  sort(): void {
    this.#entries.sort(([left], [right]) => Number(left > right) - Number(left < right));
    this.#onChange?.();
  }

  entries(): IterableIterator<Entry> {
    return iterateEntries(
      () => this.#entries,
      (entry): Entry => [entry[0], entry[1]],
    );
  }

  keys(): IterableIterator<string> {
    return iterateEntries(
      () => this.#entries,
      (entry) => entry[0],
    );
  }

  values(): IterableIterator<string> {
    return iterateEntries(
      () => this.#entries,
      (entry) => entry[1],
    );
  }

  forEach(callback: (value: string, name: string, params: this) => void, thisArgument?: unknown): void {
    for (const [name, value] of this.entries()) callback.call(thisArgument, value, name, this);
  }

  toString(): string {
    return this.#entries.map((entry) => `${encodeQueryComponent(entry[0])}=${encodeQueryComponent(entry[1])}`).join("&");
  }
}

function createMatcher(name: unknown, value?: unknown): (entry: Entry) => boolean {
  const expectedName = toUsvString(name);
  const expectedValue = value === undefined ? undefined : toUsvString(value);
  return (entry) => entry[0] === expectedName && (expectedValue === undefined || entry[1] === expectedValue);
}

defineIterableInterface(URLSearchParams, "URLSearchParams");
