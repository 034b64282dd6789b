import { Readable } from "node:stream";
import type { Socket } from "./socket.ts";

export class IncomingMessage extends Readable {
  httpVersion = "1.1";
  httpVersionMajor = 1;
  httpVersionMinor = 1;
  url = "";
  complete = false;
  aborted = false;
  trailers = {};
  rawTrailers = [];
  statusCode: number;
  statusMessage: string;
  headers: Record<string, string | string[]>;
  rawHeaders: string[];
  socket: Socket;
  req: unknown;
  readonly #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;

  constructor(socket: Socket, response: Response) {
    super();
    const [entries, cookies] = [[...response.headers], response.headers.getSetCookie()];
    this.socket = socket;
    this.statusCode = response.status;
    this.statusMessage = response.statusText;
    this.headers = { ...Object.fromEntries(entries), ...(cookies.length > 0 && { "set-cookie": cookies }) };
    this.rawHeaders = entries.flat();
    this.#reader = response.body?.getReader();
  }

  setTimeout(timeoutMs: number, callback?: () => void): this {
    if (callback) this.on("timeout", callback);
    this.socket.setTimeout(timeoutMs);
    return this;
  }

  override _read(): void {
    Promise.resolve(this.#reader?.read()).then(
      (result) => {
        if (this.destroyed) return;
        this.complete = !result?.value;
        if (this.complete) this.socket.setTimeout(0);
        else this.socket.restartTimer();
        this.push(result?.value ?? null);
      },
      (cause) => this.destroy(Object.assign(new Error("aborted", { cause }), { code: "ECONNRESET" })),
    );
  }

  override _destroy(error: Error | null, callback: (error: Error | null) => void): void {
    this.aborted = !this.complete;
    if (this.aborted) this.emit("aborted");
    this.socket.destroy();
    // As in Node.js, an error without a listener is not an uncaught exception.
    callback(this.listenerCount("error") ? error : null);
  }
}
