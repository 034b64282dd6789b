import { extendFetch, requireBuiltin } from "../../kernel/api.ts";
import { fetchResource } from "./fetch/send.ts";

export { Headers } from "./fetch/headers.ts";
export { Request } from "./fetch/request.ts";
export { Response } from "./fetch/response.ts";

export const fetch = extendFetch(fetchResource as unknown as typeof globalThis.fetch);

export function preload(code: string): void {
  // `extendFetch` reads these globals.
  for (const name of ["Request", "Response", "TextDecoder", "URL"]) Reflect.get(globalThis, name);
  if (/\.body\b|getReader|\.clone\(/.test(code)) requireBuiltin("globals/streams");
  if (code.includes(".textStream(")) requireBuiltin("globals/encoding-streams");
  if (code.includes(".blob(")) requireBuiltin("globals/blob");
  if (code.includes(".formData(")) requireBuiltin("globals/form-data");
}
