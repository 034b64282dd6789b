/** Formats stack traces as Node.js does, with positions in the source files and without the engine's own frames. */

import { native } from "./native.ts";

const MAX_CAUSE_DEPTH = 5;

/** `fileName` is the name under which the script was compiled. */
export function installStackFormatter(fileName: string): void {
  const formatFrame = (frame: NodeJS.CallSite): string => {
    if (frame.getFileName() !== fileName) return "";
    const [line, column] = [frame.getLineNumber() ?? 0, frame.getColumnNumber() ?? 0];
    const position = native.formatOriginalPosition(Math.max(line, 0), Math.max(column, 0)) ?? `${fileName}:${line}:${column}`;
    return `\n    at ${frame.getFunctionName() || "<anonymous>"} (${position})`;
  };
  // The engine's frames count toward the limit.
  Error.stackTraceLimit = 20;
  Error.prepareStackTrace = native.addStackReserve((error, frames) => formatHeader(error) + frames.map(formatFrame).join(""));
}

function formatHeader(error: Error): string {
  try {
    return Error.prototype.toString.call(error);
  } catch {
    // A subclass's getter can throw while its constructor is still running.
    return "Error";
  }
}

function formatValue(value: unknown): string {
  try {
    return typeof value === "object" ? JSON.stringify(value) : String(value);
  } catch {
    return "an object that is not JSON";
  }
}

export function formatError(error: unknown, depth = 0): string {
  if (!(error instanceof Error)) return formatValue(error);
  const frames = String(error.stack).match(/^ {4}at .*$/gm) ?? [];
  const hasCause = error.cause !== undefined && depth < MAX_CAUSE_DEPTH;
  return [formatHeader(error), ...frames, ...(hasCause ? [`caused by ${formatError(error.cause, depth + 1)}`] : [])].join("\n");
}
