// The web APIs other than `fetch`.

const URL_COMPONENTS = ["href", "origin", "protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"];

const listComponents = (url) => URL_COMPONENTS.map((name) => url[name]);
const decodeBytes = (bytes, ...parameters) => new TextDecoder(...parameters).decode(Uint8Array.from(bytes));
const waitForEvent = (target, type) => new Promise((resolve) => target.addEventListener(type, resolve));

async function getErrorName(action) {
  try {
    await action();
    return "no error";
  } catch (error) {
    return error.name;
  }
}

const listErrorNames = (...actions) => Promise.all(actions.map(getErrorName));

const cases = {
  "TextEncoder encodes unpaired surrogates": () => [...new TextEncoder().encode("aé€😀\ud800\0")],
  "encodeInto stops at a code point": () => [0, 1, 2, 3, 6, 7, 20].map((size) => new TextEncoder().encodeInto("aé😀b", new Uint8Array(size))),
  "TextDecoder replaces malformed bytes": () => decodeBytes([0x61, 0xff, 1, 0xe2, 0x82, 0xed, 0xa0, 0x80]),
  "TextDecoder handles a BOM": () => [false, true].map((ignoreBOM) => decodeBytes([0xef, 0xbb, 0xbf, 0x61], "utf8", { ignoreBOM })),
  "TextDecoder decodes legacy encodings": () => [
    decodeBytes([0x80, 0xe9], "latin1"),
    decodeBytes([0x82, 0xa0], "sjis"),
    decodeBytes([0xc4, 0xe3], "gbk"),
    decodeBytes([0xff, 0xfe, 0x3d, 0xd8, 0, 0xde], "utf-16"),
    new TextDecoder(" Latin2 ").encoding,
  ],
  "TextDecoder keeps state between chunks"() {
    const decoder = new TextDecoder();
    const texts = [0xf0, 0x9f, 0x98, 0x80, 0xe2].map((byte) => decoder.decode(Uint8Array.of(byte), { stream: true }));
    return [...texts, decoder.decode(), decoder.decode(new DataView(Uint8Array.of(97, 98).buffer, 1))];
  },
  "TextDecoder errors": () =>
    listErrorNames(
      () => decodeBytes([0xff], "utf-8", { fatal: true }),
      () => new TextDecoder("binary"),
      () => new TextDecoder().decode("a"),
    ),

  "URL parses": () =>
    [
      "HTTPS://us er:p@ss@Bücher.example:443/a/../b c/%7e?q=é '#f `",
      "http://[::ffff:1.2.3.4]:8080\\a",
      "http://0x7f.1/",
      "postgres://user:secret@db:5432/name?ssl=true",
      "mailto:a@example.com",
      "file:///tmp/a b",
      "blob:https://example.com/id",
      "https://example.com/a|b[c]{d}?a|b^{c}#^|",
      "https://example.com/a^b",
      "https://example.com?#",
    ].map((input) => listComponents(new URL(input))),
  "URL resolves": () => ["../x", "//other/", "?q", "", "#h"].map((input) => new URL(input, new URL("https://example.com/a/b/c?d#e")).href),
  "URL setters"() {
    const url = new URL("http://example.com/");
    const changes = {
      protocol: "https",
      username: "a@",
      password: "b:",
      host: "h:1",
      hostname: "é",
      port: "x",
      pathname: "a?b^",
      search: "c#",
      hash: "d",
    };
    return Object.entries(changes).map(([name, value]) => Object.assign(url, { [name]: value }).href);
  },
  "URL rejects invalid input": async () => [
    URL.canParse("/a"),
    URL.parse("a", "b"),
    await listErrorNames(
      () => new URL("http://a b"),
      () => (new URL("a:b").href = "c"),
    ),
  ],
  "searchParams and its URL update each other"() {
    const url = new URL("https://example.com/?a=1%202#h");
    const params = url.searchParams;
    params.append("b", "~ +&");
    const href = JSON.stringify(url);
    url.search = "c=3";
    const entries = [...params];
    params.delete("c");
    return [href, entries, url.href];
  },
  "URLSearchParams methods"() {
    const params = new URLSearchParams("?b=1&a=%zz&b=2&&c&d=%ff+x&b=3");
    params.delete("b", "2");
    const before = [params.size, params.getAll("b"), params.has("b", 3), params.get("z"), [...params.values()]];
    params.set("b", "\ud800");
    params.sort();
    return [before, `${params}`, `${new URLSearchParams({ a: [1, 2], b: undefined })}`, `${new URLSearchParams(new Map([["a", "*"]]))}`];
  },
  "URLPattern matches": () => new URLPattern({ pathname: "/users/:id(\\d+)/*" }).exec("https://example.com/users/12/a/b").pathname.groups,

  "streams transform and iterate": () =>
    Array.fromAsync(
      ReadableStream.from(["a\ud83d", "\ude00", "\ud83d"]).pipeThrough(new TextEncoderStream()).pipeThrough(new TextDecoderStream()),
    ),
  "pipeTo aborts": () => getErrorName(() => new ReadableStream().pipeTo(new WritableStream(), { signal: AbortSignal.timeout(1) })),

  "EventTarget calls listeners"() {
    const [target, controller, calls] = [new EventTarget(), new AbortController(), []];
    const recordDetail = (event) => calls.push([event.detail, event.target === target, event.eventPhase]);
    target.addEventListener("a", recordDetail);
    target.addEventListener("a", recordDetail);
    target.addEventListener("a", { handleEvent: (event) => event.preventDefault() }, { once: true });
    target.addEventListener("a", (event) => event.stopImmediatePropagation(), { signal: controller.signal });
    target.addEventListener("a", () => calls.push("last"));
    calls.push(target.dispatchEvent(new CustomEvent("a", { detail: 1, cancelable: true })));
    controller.abort();
    target.removeEventListener("a", recordDetail);
    calls.push(target.dispatchEvent(new Event("a", { cancelable: true })));
    return calls;
  },
  async "AbortSignal propagates its reason"() {
    const [controller, calls] = [new AbortController(), []];
    const dependent = AbortSignal.any([AbortSignal.any([controller.signal]), new AbortController().signal]);
    controller.signal.onabort = (event) => calls.push([event.type, dependent.aborted]);
    dependent.addEventListener("abort", () => calls.push(dependent.reason));
    controller.abort("first");
    controller.abort("second");
    const { target } = await waitForEvent(AbortSignal.timeout(1), "abort");
    const errorNames = await listErrorNames(
      () => AbortSignal.abort().throwIfAborted(),
      () => new AbortSignal(),
      () => AbortSignal.timeout(-1),
    );
    return [calls, target.reason.name, target.reason.message, errorNames];
  },
  async "MessageChannel delivers a clone"() {
    const { port1, port2 } = new MessageChannel();
    port1.postMessage(new Set([1]));
    const { data } = await new Promise((resolve) => (port2.onmessage = resolve));
    port1.close();
    return [...data];
  },

  async "Blob and File"() {
    const blob = new Blob(["é", Uint8Array.of(0, 97, 98).subarray(1), new Blob([1])], { type: "Text/Plain" });
    const file = new File([blob], "a.txt", { lastModified: 5 });
    const { value } = await blob.stream().getReader({ mode: "byob" }).read(new Uint8Array(2));
    return [
      blob.size,
      blob.type,
      await blob.slice(-3, -1).text(),
      [...value],
      [...(await file.bytes())],
      file.name,
      file.lastModified,
      `${file}`,
    ];
  },
  async "FormData methods"() {
    const form = new FormData();
    for (const value of [1, 2]) form.append("a", value);
    form.append("b", new Blob(["x"]));
    form.append("c", new File(["x"], "old", { type: "a/b" }), "new");
    form.set("a", 3);
    return [
      [...form].map(([name, value]) => [name, value.name ?? value, value.type ?? null]),
      await getErrorName(() => form.append("a", "b", "c")),
    ];
  },

  "structuredClone keeps types and references"() {
    const bytes = Uint8Array.of(1, 2, 3, 4);
    const error = new RangeError("message", { cause: [1] });
    const value = { map: new Map([[1n, new Date(5)]]), pattern: /a/gi, bytes, view: new DataView(bytes.buffer, 1), error, sparse: new Array(3) };
    value.self = value;
    const clone = structuredClone(value);
    return [
      [
        clone.self === clone,
        clone.bytes.buffer === clone.view.buffer,
        clone.bytes.buffer === bytes.buffer,
        0 in clone.sparse,
        clone.sparse.length,
      ],
      [
        clone.map.get(1n).getTime(),
        `${clone.pattern}`,
        clone.view.getUint8(0),
        clone.error instanceof RangeError,
        `${clone.error}`,
        clone.error.cause,
      ],
      JSON.stringify(structuredClone(JSON.parse('{"__proto__":1}'))),
      structuredClone(new Blob(["ab"], { type: "a/b" })).type,
    ];
  },
  "structuredClone transfers"() {
    const bytes = Uint8Array.of(1, 2);
    return [[...structuredClone(bytes, { transfer: [bytes.buffer] })], bytes.buffer.detached];
  },
  "structuredClone errors": () =>
    listErrorNames(...[() => {}, Symbol(), new WeakMap(), Promise.resolve(), new URL("a:b")].map((value) => () => structuredClone({ value }))),
  "classes have their names": () =>
    [URL, URLPattern, ReadableStream, TransformStream, Blob, Event, Headers, Request, Response].map(({ name }) => name),
};

export default async function runCases() {
  const results = {};
  for (const [name, runCase] of Object.entries(cases)) results[name] = await runCase();
  return results;
}
