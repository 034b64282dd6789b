// `fetch`, `Request`, `Response` and `Headers`.

let origin;

const encodeText = (text) => new TextEncoder().encode(text);
const fetchPath = (path, init) => fetch(origin + path, init);
const fetchJson = async (path, init) => (await fetchPath(path, init)).json();
const postBody = (body, path = "/echo") => fetchJson(path, { method: "POST", body, duplex: "half" });
const describeResponse = (response) => [response.status, response.ok, response.type, response.redirected, response.url.replace(origin, "")];

async function getErrorName(action) {
  try {
    await action();
    return "no error";
  } catch (error) {
    return error.name ?? error;
  }
}

const listErrorNames = (...actions) => Promise.all(actions.map(getErrorName));

const cases = {
  "Headers combines and sorts"() {
    const headers = new Headers([
      ["B", " 1\t"],
      ["set-cookie", "x"],
      ["a", 2],
      ["b", "é"],
      ["Set-Cookie", "y"],
      ["cookie", "c"],
      ["cookie", "d"],
    ]);
    const entries = [...new Headers(headers)];
    headers.set("set-cookie", "z");
    headers.delete("A");
    return [entries, [...headers.keys()], headers.get("B"), headers.get("a"), headers.getSetCookie()];
  },
  "Headers errors": () =>
    listErrorNames(...[{ "a b": 1 }, { a: "b\nc" }, { a: "€" }, [["a"]], "a", null].map((init) => () => new Headers(init))),
  async "Request copies and clones"() {
    const original = new Request("https://example.com/a#b", {
      method: "post",
      body: "text",
      redirect: "manual",
      signal: AbortSignal.abort("reason"),
    });
    const clone = original.clone();
    const copy = new Request(original, { method: "PUT" });
    const texts = [await clone.text(), await copy.text()];
    return [
      original.bodyUsed,
      original.method,
      copy.url,
      copy.method,
      copy.redirect,
      copy.signal.reason,
      [...copy.headers],
      texts,
      copy.body.locked,
    ];
  },
  "Request errors": () =>
    listErrorNames(
      () => new Request("/a"),
      ...[{ body: "a" }, { method: "TRACE" }, { method: "a b" }, { redirect: "a" }, { signal: {} }].map(
        (init) => () => new Request(origin, init),
      ),
    ),
  "Response factories": () =>
    Promise.all(
      [Response.json({ a: 1 }, { status: 201 }), Response.redirect("https://example.com", 307), Response.error(), new Response()].map(
        async (response) => [describeResponse(response), [...response.headers], await response.text()],
      ),
    ),
  "Response errors": () =>
    listErrorNames(
      () => new Response("", { status: 204 }),
      () => new Response("", { status: 99 }),
      () => Response.json(undefined),
      () => Response.redirect(origin, 200),
      () => Response.error().headers.set("a", "b"),
      () => new Response(ReadableStream.from(["text"])).text(),
      () => new Response("a").formData(),
      () => new Response("a", { headers: { "content-type": "multipart/form-data; boundary=b" } }).formData(),
      () => new Response("{").json(),
    ),

  "sends headers": () => fetchJson("/echo", { headers: { "X-Custom": "é", connection: "close" }, cache: "no-store" }),
  "sends each type of body": () =>
    Promise.all(
      [
        undefined,
        "é",
        { a: 1 },
        encodeText("abc").subarray(1),
        encodeText("abc").buffer,
        new URLSearchParams({ a: "b c" }),
        new Blob(["a"], { type: "a/b" }),
        "x".repeat(200_000),
        ReadableStream.from([encodeText("a"), new Uint8Array(), new Uint8Array(100_000)]),
        ReadableStream.from(["a", "b"]).values(),
      ].map((body) => postBody(body)),
    ),
  async "sends a Request once"() {
    const request = new Request(`${origin}/echo`, { method: "PUT", body: "a" });
    return [await (await fetch(request)).json(), request.bodyUsed, await getErrorName(() => fetch(request))];
  },
  async "FormData survives a round trip"() {
    const body = new FormData();
    body.append('a"é', "b\nc");
    body.append("file", new Blob([Uint8Array.of(0, 255)], { type: "image/png" }), 'é".png');
    const [field, [, file]] = await (await fetchPath("/mirror", { method: "POST", body })).formData();
    const urlEncoded = await new Response(new URLSearchParams("a=b+c")).formData();
    return [field, file.name, file.type, [...(await file.bytes())], [...urlEncoded]];
  },
  "rejects if the request's stream fails": () =>
    getErrorName(() => postBody(new ReadableStream({ pull: (controller) => controller.error(new Error()) }))),

  async "receives headers"() {
    const { headers } = await fetchPath("/cookies");
    return [headers.getSetCookie(), headers.get("x-custom"), await getErrorName(() => headers.delete("a"))];
  },
  async "reads a body once"() {
    const response = await fetchPath("/malformed#fragment");
    return [
      describeResponse(response),
      response.statusText,
      await response.text(),
      response.bodyUsed,
      await getErrorName(() => response.bytes()),
    ];
  },
  async "clones and iterates a large body"() {
    const response = await fetchPath("/large");
    const clone = response.clone();
    const chunks = await Array.fromAsync(response.body);
    return [new Blob(chunks).size, response.bodyUsed, clone.bodyUsed, (await clone.blob()).size];
  },
  "has no body after HEAD or status 204": async () => [
    (await fetchPath("/large", { method: "HEAD" })).body,
    (await fetchPath("/status?code=204")).body,
  ],
  async "releases unread responses"() {
    let okCount = 0;
    for (let index = 0; index < 140; index++) okCount += (await fetchPath("/malformed")).ok;
    return okCount;
  },
  async "streams text"() {
    const response = await fetchPath("/malformed");
    const streams = [response.textStream(), new Response().textStream(), new Blob(["é"]).textStream()];
    return [
      response.bodyUsed,
      await Promise.all(streams.map((stream) => Array.fromAsync(stream))),
      await getErrorName(() => response.textStream()),
    ];
  },
  "rejects a truncated body": () => getErrorName(async () => (await fetchPath("/truncated")).text()),

  "follows redirects": () =>
    Promise.all(
      [301, 302, 303, 307, 308].flatMap((code) =>
        ["POST", "PUT"].map(async (method) => {
          const response = await fetchPath(`/status?code=${code}&location=/echo`, { method, body: "a", headers: { authorization: "b" } });
          return [describeResponse(response), await response.json()];
        }),
      ),
    ),
  async "returns a redirect that it does not follow"() {
    const responses = [await fetchPath("/status?code=302&location=/echo", { redirect: "manual" }), await fetchPath("/status?code=302")];
    return Promise.all(responses.map(async (response) => [describeResponse(response), await response.text()]));
  },
  "redirect errors": () =>
    listErrorNames(
      () => fetchPath("/loop"),
      () => fetchPath("/loop", { redirect: "error" }),
      () => fetchPath("/status?code=302&location=data:,a"),
      () => postBody(ReadableStream.from([encodeText("a")]), "/status?code=307&location=/echo"),
    ),

  "aborts before the response": () =>
    listErrorNames(
      () => fetchPath("/echo", { signal: AbortSignal.abort("reason") }),
      () => fetchPath("/no-response", { signal: AbortSignal.timeout(20) }),
    ),
  async "aborts during the body"() {
    const controller = new AbortController();
    const reader = (await fetchPath("/unfinished", { signal: controller.signal })).body.getReader();
    const { value } = await reader.read();
    setTimeout(() => controller.abort(), 1);
    return [value.length, await getErrorName(() => reader.read())];
  },
  async "cancels a body"() {
    const response = await fetchPath("/unfinished");
    await response.body.cancel();
    return response.bodyUsed;
  },

  "fetches data: URLs": () =>
    Promise.all(
      ["data:,a%20é#b", "data:Text/HTML; charset=utf-8;base64,w6k", "data:;a=b,"].map(async (url) => {
        const response = await fetch(url);
        return [response.headers.get("content-type"), [...(await response.bytes())]];
      }),
    ),
  "rejects invalid URLs": () => listErrorNames(...["/a", "data:a", "data:;base64,a", "unknown:a"].map((url) => () => fetch(url))),
};

export default async function runCases(job) {
  origin = job.args.origin;
  const results = {};
  for (const [name, runCase] of Object.entries(cases)) results[name] = await runCase();
  return results;
}
