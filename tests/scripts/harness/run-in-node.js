// Runs a handler in Node.js for comparison: node run-in-node.js SOURCE_FILE ARGS_JSON. It prints the result as JSON.

import { pathToFileURL } from "node:url";

// A handler may await only timers that Node.js does not wait for, such as that of `AbortSignal.timeout`.
setInterval(() => {}, 1000);
const [source, args] = process.argv.slice(2);
const { default: handler } = await import(pathToFileURL(source));
const result = JSON.stringify(await handler({ args: JSON.parse(args) }));
// Packages log to stdout too, so the result is the last line.
process.stdout.write(`\n${result}\n`, () => process.exit());
