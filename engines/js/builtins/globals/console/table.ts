import type { inspect as Inspect } from "node:util";

/** Returns the lines of `console.table`. */
export function formatTable(inspect: typeof Inspect, data: object, selectedColumns?: string[]): string {
  const formatCell = (value: unknown) => inspect(value, { depth: 0, maxArrayLength: 3, breakLength: Infinity });
  const isObject = (value: unknown): value is Record<string, unknown> => Object(value) === value;
  const isCollection = data instanceof Map || data instanceof Set;
  const entries: [string, unknown][] = Object.entries(isCollection ? [...data] : data);
  let rows: string[][];
  if (data instanceof Map) {
    rows = [["(iteration index)", "Key", "Values"], ...[...data].map((entry, index) => [String(index), ...entry.map(formatCell)])];
  } else if (isCollection) {
    rows = [["(iteration index)", "Values"], ...entries.map(([index, value]) => [index, formatCell(value)])];
  } else {
    const columns = selectedColumns ?? [...new Set(entries.flatMap(([, row]) => (isObject(row) ? Object.keys(row) : [])))];
    const hasPrimitives = entries.some(([, row]) => !isObject(row));
    rows = entries.map(([index, row]) => [
      index,
      ...columns.map((column) => (isObject(row) && Object.hasOwn(row, column) ? formatCell(row[column]) : "")),
      ...(hasPrimitives ? [isObject(row) ? "" : formatCell(row)] : []),
    ]);
    rows.unshift(["(index)", ...columns, ...(hasPrimitives ? ["Values"] : [])]);
  }
  const widths = rows[0].map((_, index) => rows.reduce((width, row) => Math.max(width, row[index].length), 0));
  const formatRule = ([left, middle, right]: string) => left + widths.map((width) => "─".repeat(width + 2)).join(middle) + right;
  const [header, ...body] = rows.map((row) => `│ ${row.map((cell, index) => cell.padEnd(widths[index])).join(" │ ")} │`);
  return [formatRule("┌┬┐"), header, formatRule("├┼┤"), ...body, formatRule("└┴┘")].join("\n");
}
