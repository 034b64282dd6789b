/** Sends requests to the host. `host/sandbox/src/script/request.rs` defines them. */

import { stringifyJson } from "../../../sdk/js/src/json.ts";
import { native } from "./native.ts";

let isTakingSnapshot = false;

export function setTakingSnapshot(value: boolean): void {
  isTakingSnapshot = value;
}

/**
 * Call it before an `action` whose result must differ between jobs, or must not be stored. If top-level code gets here,
 * the host discards this instance, and runs the top-level code in every job instead.
 */
export function requireJob(action: string): void {
  if (!isTakingSnapshot) return;
  isTakingSnapshot = false;
  callHost({ defer: { action, stack: new Error().stack } });
}

/** Returns the reply's JSON value and its bytes. Either is undefined if it is empty. */
export function exchangeMessages<Value>(request: object | string, payload?: Uint8Array | string): [Value, Uint8Array<ArrayBuffer> | undefined] {
  return native.callHost(stringifyJson(request), payload) as [Value, Uint8Array<ArrayBuffer> | undefined];
}

export function callHost<Value = void>(request: object | string, payload?: Uint8Array | string): Value {
  return exchangeMessages<Value>(request, payload)[0];
}

/** Appends to the attempt's log, and adds no newline. */
export function writeLog(output: Uint8Array | string): void {
  callHost("log", output);
}

/** Returns bytes from the operating system's secure generator. */
export function getRandomBytes(length: number): Uint8Array<ArrayBuffer> {
  requireJob("generates a random value");
  return exchangeMessages({ random: length })[1] ?? new Uint8Array();
}
