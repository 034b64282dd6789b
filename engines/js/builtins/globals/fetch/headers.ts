import { appendEntries, defineIterableInterface, isObject, iterateEntries } from "../web/webidl.ts";

export type HeaderEntry = [string, string];

export const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

function normalizeName(name: unknown): string {
  const text = `${name}`;
  if (!TOKEN.test(text)) throw new TypeError(`"${text}" is an invalid header name`);
  return text.toLowerCase();
}

/** The error omits the value, which is often a secret. */
function normalizeValue(name: string, value: unknown): string {
  const text = `${value}`;
  const trimmed = text.trim() === text ? text : text.replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, "");
  if (/^[^\0\n\r\u0100-\uffff]*$/.test(trimmed)) return trimmed;
  throw new TypeError(`the value of the header "${name}" contains a newline, a NUL or a character above U+00FF`);
}

/** Returns immutable headers, and does not validate `entries`. */
export let createImmutableHeaders: (entries: HeaderEntry[]) => Headers;
/** Returns a copy that is immutable if `headers` is. */
export let cloneHeaders: (headers: Headers) => Headers;
/** Returns the entries in insertion order. */
export let listHeaders: (headers: Headers) => HeaderEntry[];

export class Headers {
  /** The combined value of each lowercase name. */
  #values = new Map<string, string>();
  #setCookies: string[] = [];
  #sortedEntries: HeaderEntry[] | undefined;
  #isImmutable = false;
  declare [Symbol.iterator]: () => Iterator<HeaderEntry>;

  static {
    createImmutableHeaders = (entries) => {
      const headers = new Headers();
      for (const entry of entries) headers.#appendValue(entry[0].toLowerCase(), entry[1]);
      headers.#isImmutable = true;
      return headers;
    };
    cloneHeaders = (headers) => {
      const clone = new Headers();
      clone.#values = new Map(headers.#values);
      clone.#setCookies = [...headers.#setCookies];
      clone.#isImmutable = headers.#isImmutable;
      return clone;
    };
    listHeaders = (headers) => {
      const entries = [...headers.#values];
      if (!headers.#setCookies.length) return entries;
      return entries.flatMap((entry) =>
        entry[0] === "set-cookie" ? headers.#setCookies.map((value): HeaderEntry => [entry[0], value]) : [entry],
      );
    };
  }

  constructor(init?: unknown) {
    if (init === undefined) return;
    if (!isObject(init)) throw new TypeError("headers must be an object or a sequence of [name, value] pairs");
    appendEntries(init, (name, value) => this.#appendValue(normalizeName(name), normalizeValue(name, value)));
  }

  #appendValue(name: string, value: string): void {
    const previous = this.#values.get(name);
    this.#values.set(name, previous === undefined ? value : `${previous}${name === "cookie" ? ";" : ","} ${value}`);
    if (name === "set-cookie") this.#setCookies.push(value);
  }

  /** Returns the normalized `name`. */
  #prepareChange(name: string): string {
    if (this.#isImmutable) throw new TypeError(`cannot change the header "${name}", because these headers are immutable`);
    this.#sortedEntries = undefined;
    return normalizeName(name);
  }

  #getSortedEntries(): HeaderEntry[] {
    return (this.#sortedEntries ??= listHeaders(this).sort((left, right) => Number(left[0] > right[0]) - Number(left[0] < right[0])));
  }

  append(name: string, value: string): void {
    this.#appendValue(this.#prepareChange(name), normalizeValue(name, value));
  }

  set(name: string, value: string): void {
    const key = this.#prepareChange(name);
    const text = normalizeValue(name, value);
    this.#values.set(key, text);
    if (key === "set-cookie") this.#setCookies = [text];
  }

  delete(name: string): void {
    const key = this.#prepareChange(name);
    this.#values.delete(key);
    if (key === "set-cookie") this.#setCookies = [];
  }

  get(name: string): string | null {
    return this.#values.get(name) ?? this.#values.get(normalizeName(name)) ?? null;
  }

  has(name: string): boolean {
    return this.#values.has(name) || this.#values.has(normalizeName(name));
  }

  getSetCookie(): string[] {
    return [...this.#setCookies];
  }

  entries(): IterableIterator<HeaderEntry> {
    return iterateEntries(
      () => this.#getSortedEntries(),
      (entry): HeaderEntry => [entry[0], entry[1]],
    );
  }

  keys(): IterableIterator<string> {
    return iterateEntries(
      () => this.#getSortedEntries(),
      (entry) => entry[0],
    );
  }

  values(): IterableIterator<string> {
    return iterateEntries(
      () => this.#getSortedEntries(),
      (entry) => entry[1],
    );
  }

  forEach(callback: (value: string, name: string, headers: this) => void, thisArgument?: unknown): void {
    for (const [name, value] of this.entries()) callback.call(thisArgument, value, name, this);
  }
}

defineIterableInterface(Headers, "Headers");
