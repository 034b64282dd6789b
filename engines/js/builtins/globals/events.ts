export { AbortController, AbortSignal } from "./web/abort.ts";
export { EventTarget, reportError } from "./web/event-target.ts";
export { CustomEvent, Event } from "./web/event.ts";
