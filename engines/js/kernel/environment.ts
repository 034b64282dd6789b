/** The variables of `process.env`: the plugin's secrets, and the strings, numbers and booleans of its `[config]`. Also its directories. */

import { callHost, requireJob } from "./host.ts";

export interface Environment {
  values: Record<string, string>;
  secret_names: string[];
  directory_names: string[];
}

let environment: Environment = { values: {}, secret_names: [], directory_names: [] };

export function setEnvironment(value: Environment): void {
  environment = value;
}

/** Whether the absolute and normalized `path` is in a granted directory. */
export function isGrantedPath(path: string): boolean {
  return environment.directory_names.includes(path.split("/")[1]);
}

export function listVariableNames(): string[] {
  return [...new Set([...environment.secret_names, ...Object.keys(environment.values)])];
}

export function readVariable(name: string): string | undefined {
  if (!environment.secret_names.includes(name)) return Object.hasOwn(environment.values, name) ? environment.values[name] : undefined;
  requireJob(`reads the secret ${name}`);
  return callHost<string>({ secret: name });
}
