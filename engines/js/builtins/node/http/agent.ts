import { EventEmitter } from "node:events";

/** The host pools the connections, so an agent only holds its options. */
export class Agent extends EventEmitter {
  defaultPort = 80;
  protocol = "http:";
  sockets = {};
  freeSockets = {};
  requests = {};
  options: Record<string, unknown>;
  keepAlive: unknown;
  maxSockets: unknown;

  constructor(options: Record<string, unknown> = {}) {
    super();
    this.options = { ...options };
    this.keepAlive = options.keepAlive ?? false;
    this.maxSockets = options.maxSockets ?? Infinity;
  }

  destroy(): void {}
}
