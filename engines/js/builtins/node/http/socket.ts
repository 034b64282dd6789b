import { EventEmitter } from "node:events";

/** Represents the host's connection. Clients use its idle timeout and its events. */
export class Socket extends EventEmitter {
  connecting = false;
  destroyed = false;
  readable = true;
  writable = true;
  timeout = 0;
  #timer: NodeJS.Timeout | undefined;

  setTimeout(timeoutMs: number, callback?: () => void): this {
    this.timeout = timeoutMs;
    if (callback && timeoutMs) this.once("timeout", callback);
    this.restartTimer();
    return this;
  }

  restartTimer(): void {
    clearTimeout(this.#timer);
    if (this.timeout && !this.destroyed) this.#timer = setTimeout(() => this.emit("timeout"), this.timeout);
  }

  destroy(error?: Error): this {
    if (this.destroyed) return this;
    this.destroyed = true;
    this.restartTimer();
    this.emit("destroy", error);
    process.nextTick(() => this.emit("close", Boolean(error)));
    return this;
  }

  setKeepAlive = () => this;
  setNoDelay = () => this;
  ref = () => this;
  unref = () => this;
}
