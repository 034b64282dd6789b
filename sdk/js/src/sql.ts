/**
 * The `[sql.statements]` of the plugin's .toml. Their writes commit with the job's success.
 *
 *     import { sql } from "wasmill";
 *
 *     for (const { id } of sql.query<{ id: number }>("due_accounts")) sql.execute("add_invoice", { account: id });
 */

import { getHost } from "./host.ts";
import { parseJson, stringifyJson } from "./json.ts";

const BATCH_BYTES = 512 << 10;
/** Added to each item's size, so that a batch of small items is bounded too. */
const ITEM_OVERHEAD_BYTES = 100;

type Parameters = Record<string, unknown>;

/** A failed SQL call. It was rolled back, and the handler may continue. */
export class SqlError extends Error {
  override readonly name = "SqlError";
  /** The SQLSTATE, such as `23505` for a duplicate key. */
  readonly code: string;

  constructor(code: string, message: string) {
    super(`${message} (SQLSTATE ${code})`);
    this.code = code;
  }
}

/** Converts the host's error value to an `SqlError`. */
function callHost<Value>(call: () => Value): Value {
  try {
    return call();
  } catch (error) {
    const { payload } = error as { payload?: { code: string; message: string } };
    throw payload ? new SqlError(payload.code, payload.message) : error;
  }
}

/** Runs `statement`, and returns the number of affected rows. */
export function execute(statement: string, parameters: Parameters = {}): number {
  return executeMany(statement, [parameters]);
}

/**
 * Runs `statement` once for each of `items`, in batches of about 512 KiB, and returns the number of affected rows.
 * An error rolls back only its own batch.
 */
export function executeMany(statement: string, items: Iterable<Parameters>): number {
  const batch: string[] = [];
  let [batchBytes, rowCount] = [0, 0];
  const sendBatch = () => {
    rowCount += Number(callHost(() => getHost().sql.execute(statement, batch.splice(0))));
    batchBytes = 0;
  };
  for (const item of items) {
    batch.push(stringifyJson(item));
    batchBytes += batch[batch.length - 1].length + ITEM_OVERHEAD_BYTES;
    if (batchBytes >= BATCH_BYTES) sendBatch();
  }
  if (batch.length) sendBatch();
  return rowCount;
}

/** Runs `statement` immediately, and returns a generator that fetches its rows lazily. */
export function query<Row = Record<string, unknown>>(statement: string, parameters: Parameters = {}): Generator<Row> {
  return fetchRows(callHost(() => getHost().sql.query(statement, stringifyJson(parameters))));
}

function* fetchRows<Row>(cursor: number): Generator<Row> {
  try {
    for (let page: string[]; (page = callHost(() => getHost().sql.fetch(cursor))).length; ) {
      for (const row of page) yield parseJson<Row>(row);
    }
  } finally {
    getHost().sql.close(cursor);
  }
}
