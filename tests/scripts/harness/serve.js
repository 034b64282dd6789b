// Serves a request listener on loopback until it is killed: node serve.js SERVER_FILE PORT

import { createServer } from "node:http";
import { pathToFileURL } from "node:url";

const [source, port] = process.argv.slice(2);
const { default: listener } = await import(pathToFileURL(source));
createServer(listener).listen(Number(port), "127.0.0.1");
