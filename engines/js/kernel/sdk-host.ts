/** Implements the SDK's `Host` with requests to the host. */

import type { Host } from "../../../sdk/js/src/host.ts";
import { exchangeMessages, requireJob } from "./host.ts";

type Context = { id: string; attempt: number; tenant: string | null; deadline: number; idempotency_key: string; meta: string | null };
type SqlResult<Value> = { Ok: Value } | { Err: { code: string; message: string } };

function callHost<Value = void>(request: object | string): Value {
  requireJob("calls the SDK");
  return exchangeMessages<Value>(request)[0];
}

const getContext = () => callHost<Context>("context");

function callSql<Value>(request: object): Value {
  const result = callHost<SqlResult<Value>>(request);
  if ("Err" in result) throw Object.assign(new Error(result.Err.message), { payload: result.Err });
  return result.Ok;
}

export const sdkHost: Host = {
  context: {
    id: () => BigInt(getContext().id),
    attempt: () => getContext().attempt,
    tenant: () => getContext().tenant ?? undefined,
    deadline: () => BigInt(getContext().deadline),
    idempotencyKey: () => getContext().idempotency_key,
    meta: () => getContext().meta ?? undefined,
  },
  steps: {
    begin: (name) => callHost<string | null>({ begin_step: name }) ?? undefined,
    finish: (value) => callHost({ finish_step: value ?? null }),
    sleep: (name, ms) => BigInt(callHost<number>({ sleep: { name, duration_ms: Number(ms) } })),
    progress: (done, total) => callHost({ progress: { done: Number(done), total: total === undefined ? null : Number(total) } }),
  },
  parents: {
    page: (after) =>
      callHost<[string, string, string | null][]>({ parents: String(after) }).map(([id, state, output]) => ({
        id: BigInt(id),
        state,
        output: output ?? undefined,
      })),
  },
  children: { spawn: (kind, args, options) => callHost({ spawn: { kind, args, options } }) },
  config: { get: () => callHost("config") },
  secrets: { get: (name) => callHost({ secret: name }) },
  files: { folder: (name) => callHost({ folder: name }) },
  sql: {
    execute: (statement, parameters) => BigInt(callSql<number>({ sql_execute: { statement, parameters } })),
    query: (statement, parameters) => callSql({ sql_query: { statement, parameters } }),
    fetch: (cursor) => callSql({ sql_fetch: cursor }),
    close: (cursor) => callHost({ sql_close: cursor }),
  },
};
