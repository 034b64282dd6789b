import { parseMultipart } from "@remix-run/multipart-parser";
import { Blob, File } from "./blob.ts";
import { decodeUtf8, PARSE_MULTIPART } from "./web/internals.ts";
import { defineIterableInterface, iterateEntries, replaceEntry, toUsvString } from "./web/webidl.ts";

type Value = string | File;
type Entry = [string, Value];

function createEntry(name: unknown, value: unknown, fileName: string | undefined): Entry {
  if (!(value instanceof Blob)) {
    if (fileName !== undefined) throw new TypeError(`the value of the field "${name}" must be a Blob, because it has a file name`);
    return [toUsvString(name), toUsvString(value)];
  }
  if (value instanceof File && fileName === undefined) return [toUsvString(name), value];
  return [toUsvString(name), new File([value], fileName ?? "blob", value)];
}

/** Reverses the escaping that the HTML standard applies to the name of a field or a file. */
function unescapeName(name: string): string {
  return name.replace(/%(0A|0D|22)/gi, decodeURIComponent);
}

export class FormData {
  #entries: Entry[] = [];
  declare [Symbol.iterator]: () => Iterator<Entry>;

  constructor(form?: never) {
    if (form !== undefined) throw new TypeError("the FormData constructor takes no argument");
  }

  static [PARSE_MULTIPART](bytes: Uint8Array, boundary: string): FormData {
    const form = new FormData();
    // The body is already in memory, so the parser's size limits would protect nothing.
    for (const part of parseMultipart(bytes, { boundary, maxFileSize: Infinity, maxParts: Infinity, maxTotalSize: Infinity })) {
      const { name, filename } = part;
      if (name === undefined) throw new TypeError("a part has no name in its content-disposition header");
      const type = part.headers["content-type"] ?? "text/plain";
      form.append(
        unescapeName(name),
        filename === undefined ? decodeUtf8(part.bytes) : new File(part.content, unescapeName(filename), { type }),
      );
    }
    return form;
  }

  append(name: string, value: unknown, fileName?: string): void {
    this.#entries.push(createEntry(name, value, fileName));
  }

  set(name: string, value: unknown, fileName?: string): void {
    this.#entries = replaceEntry(this.#entries, createEntry(name, value, fileName));
  }

  delete(name: string): void {
    const key = toUsvString(name);
    this.#entries = this.#entries.filter((entry) => entry[0] !== key);
  }

  get(name: string): Value | null {
    return this.getAll(name)[0] ?? null;
  }

  getAll(name: string): Value[] {
    const key = toUsvString(name);
    return this.#entries.filter((entry) => entry[0] === key).map((entry) => entry[1]);
  }

  has(name: string): boolean {
    return this.get(name) !== null;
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

  values(): IterableIterator<Value> {
    return iterateEntries(
      () => this.#entries,
      (entry) => entry[1],
    );
  }

  forEach(callback: (value: Value, name: string, form: this) => void, thisArgument?: unknown): void {
    for (const [name, value] of this.entries()) callback.call(thisArgument, value, name, this);
  }
}

defineIterableInterface(FormData, "FormData");
