import { Event, EventTarget } from "./events.ts";
import { structuredClone } from "./structured-clone.ts";
import { defineEventHandler } from "./web/event-handler.ts";
import { defineInterface } from "./web/webidl.ts";

const CONSTRUCTOR_KEY = Symbol();

export class MessageEvent extends Event {
  readonly #init: MessageEventInit<unknown>;

  constructor(type: string, init?: MessageEventInit<unknown>) {
    super(type, init);
    this.#init = { data: null, origin: "", lastEventId: "", source: null, ports: [] };
    for (const key of Object.keys(this.#init) as "data"[]) if (init?.[key] !== undefined) this.#init[key] = init[key];
  }

  static {
    for (const key of ["data", "origin", "lastEventId", "source", "ports"] as const) {
      Object.defineProperty(this.prototype, key, {
        configurable: true,
        get(this: MessageEvent) {
          return this.#init[key];
        },
      });
    }
  }
}

export class MessagePort extends EventTarget {
  #peer: MessagePort | undefined;
  /** The messages that arrived before `start`, and undefined after it. */
  #pendingMessages: unknown[] | undefined = [];

  constructor(key: symbol, peer?: MessagePort) {
    if (key !== CONSTRUCTOR_KEY) throw new TypeError("Illegal constructor");
    super();
    this.#peer = peer;
    if (peer) peer.#peer = this;
  }

  /** As in Node.js, a listener starts the port. */
  addEventListener(...parameters: Parameters<EventTarget["addEventListener"]>): void {
    super.addEventListener(...parameters);
    if (parameters[0] === "message") this.start();
  }

  postMessage(message: unknown, options?: Transferable[] | StructuredSerializeOptions): void {
    const data = structuredClone(message, Array.isArray(options) ? { transfer: options } : options);
    if (this.#peer) this.#peer.#receiveMessage(data);
  }

  #receiveMessage(data: unknown): void {
    if (this.#pendingMessages) this.#pendingMessages.push(data);
    else setImmediate(() => this.dispatchEvent(new MessageEvent("message", { data })));
  }

  start(): void {
    const messages = this.#pendingMessages ?? [];
    this.#pendingMessages = undefined;
    for (const data of messages) this.#receiveMessage(data);
  }

  close(): void {
    for (const port of this.#peer ? [this, this.#peer] : []) {
      port.#peer = undefined;
      setImmediate(() => port.dispatchEvent(new Event("close")));
    }
  }

  // No port keeps an attempt running, so these two have no effect.
  ref(): void {}

  unref(): void {}
}

export class MessageChannel {
  readonly port1 = new MessagePort(CONSTRUCTOR_KEY);
  readonly port2 = new MessagePort(CONSTRUCTOR_KEY, this.port1);
}

defineEventHandler(MessagePort.prototype, "message");
defineInterface(MessageEvent, "MessageEvent");
defineInterface(MessagePort, "MessagePort");
defineInterface(MessageChannel, "MessageChannel");
