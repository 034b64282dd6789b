/** The sandbox has no sockets. The class exists because some API clients require it even if they never connect. */
export class WebSocket {
  static readonly CONNECTING = 0;
  static readonly OPEN = 1;
  static readonly CLOSING = 2;
  static readonly CLOSED = 3;

  constructor() {
    throw new DOMException("WebSocket is not supported in the sandbox", "NotSupportedError");
  }
}
