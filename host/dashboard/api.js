// Calls the HTTP API. The token is kept in session storage, so it is discarded when the tab closes.

export const session = { canOperate: false };

export class UnauthorizedError extends Error {}

/** @type {(token: string) => void} */
export const setToken = (token) => sessionStorage.setItem("token", token);

/** @type {(path: string, request: RequestInit) => Promise<string>} */
async function fetchText(path, request) {
  const token = sessionStorage.getItem("token") ?? "";
  if (!/^[ -~]+$/.test(token))
    throw new UnauthorizedError(token && "The token must contain only printable ASCII characters.");
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(`api/${path}`, { ...request, headers }).catch(() => {
    throw new Error(`The host does not respond.${request.method ? "" : " Retrying…"}`);
  });
  if (response.status === 401) throw new UnauthorizedError("That token is not valid.");
  // A proxy's error page is not JSON.
  if (!response.ok)
    throw new Error(
      (await response.json().catch(() => ({}))).error ?? `The response has HTTP status ${response.status}.`,
    );
  return response.text();
}

/** @type {<Body>(path: string) => Promise<Body>} */
export const getJson = async (path) => JSON.parse(await fetchText(path, {}));

/** @type {<Body>(method: string, path: string, body?: unknown) => Promise<Body>} */
export const sendJson = async (method, path, body) =>
  JSON.parse((await fetchText(path, { method, body: JSON.stringify(body) })) || "null");

/**
 * In args, result, meta and steps, a number that JavaScript would round keeps its source text.
 * @type {(id: string) => Promise<Schemas["Job"]>}
 */
export async function getJob(id) {
  /** @type {(key: string, value: unknown, context?: { source: string }) => unknown} */
  const preserveLongNumber = (_, value, context) =>
    typeof value === "number" && context && context.source.length > 15 ? JSON.rawJSON(context.source) : value;
  const text = await fetchText(`jobs/${encodeURIComponent(id)}`, {});
  const { args, result, meta, steps } = JSON.parse(text, preserveLongNumber);
  return { ...JSON.parse(text), args, result, meta, steps };
}
