/** The imports of `wit/handler.wit`, by interface. The sandbox's entry point or a `Test` provides them. */
export interface Host {
  context: {
    id(): bigint;
    attempt(): number;
    tenant(): string | undefined;
    deadline(): bigint;
    idempotencyKey(): string;
    meta(): string | undefined;
  };
  steps: {
    begin(name: string): string | undefined;
    finish(value: string | undefined): void;
    sleep(name: string, ms: bigint): bigint;
    progress(done: bigint, total: bigint | undefined): void;
  };
  parents: { page(after: bigint): { id: bigint; state: string; output?: string }[] };
  children: { spawn(kind: string, args: string, options: string): number };
  config: { get(): string };
  secrets: { get(name: string): string };
  files: { folder(name: string): string };
  sql: {
    execute(statement: string, parameters: string[]): bigint;
    query(statement: string, parameters: string): number;
    fetch(cursor: number): string[];
    close(cursor: number): void;
  };
}

let currentHost: Host | undefined;

export function setHost(host: Host | undefined): void {
  currentHost = host;
}

export function getHost(): Host {
  if (!currentHost) throw new Error("wasmill is available only while a job runs. Use it inside the handler");
  return currentHost;
}

/** Rounds and clamps a count or a duration to a WIT `u64`. NaN becomes 0. */
export function toU64(amount: number): bigint {
  return BigInt(Math.round(Math.min(Math.max(amount, 0), Number.MAX_SAFE_INTEGER)) || 0);
}
