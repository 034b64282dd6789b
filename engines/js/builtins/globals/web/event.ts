import { defineInterface } from "./webidl.ts";

/** The part of an event that `dispatchEvent` reads and writes. */
interface DispatchState {
  target: object | null;
  isDispatching: boolean;
  isInPassiveListener: boolean;
  isImmediatelyStopped: boolean;
  isTrusted: boolean;
}

const PHASES = { NONE: 0, CAPTURING_PHASE: 1, AT_TARGET: 2, BUBBLING_PHASE: 3 };

export let getDispatchState: (event: Event) => DispatchState;

export class Event {
  readonly #type: string;
  readonly #init: EventInit;
  readonly #timeStamp = performance.now();
  readonly #state: DispatchState = {
    target: null,
    isDispatching: false,
    isInPassiveListener: false,
    isImmediatelyStopped: false,
    isTrusted: false,
  };
  #isCanceled = false;
  #isStopped = false;

  static {
    getDispatchState = (event) => event.#state;
  }

  constructor(type: string, init?: EventInit) {
    if (type === undefined) throw new TypeError("an event's type must be specified");
    this.#type = `${type}`;
    this.#init = { bubbles: init?.bubbles, cancelable: init?.cancelable, composed: init?.composed };
  }

  get type(): string {
    return this.#type;
  }

  get bubbles(): boolean {
    return Boolean(this.#init.bubbles);
  }

  get cancelable(): boolean {
    return Boolean(this.#init.cancelable);
  }

  get composed(): boolean {
    return Boolean(this.#init.composed);
  }

  get timeStamp(): number {
    return this.#timeStamp;
  }

  get isTrusted(): boolean {
    return this.#state.isTrusted;
  }

  get target(): object | null {
    return this.#state.target;
  }

  get srcElement(): object | null {
    return this.#state.target;
  }

  get currentTarget(): object | null {
    return this.#state.isDispatching ? this.#state.target : null;
  }

  get eventPhase(): number {
    return this.#state.isDispatching ? PHASES.AT_TARGET : PHASES.NONE;
  }

  get defaultPrevented(): boolean {
    return this.#isCanceled;
  }

  get returnValue(): boolean {
    return !this.#isCanceled;
  }

  get cancelBubble(): boolean {
    return this.#isStopped;
  }

  set cancelBubble(value: boolean) {
    this.#isStopped ||= Boolean(value);
  }

  composedPath(): unknown[] {
    return this.#state.isDispatching ? [this.#state.target] : [];
  }

  preventDefault(): void {
    this.#isCanceled ||= this.cancelable && !this.#state.isInPassiveListener;
  }

  stopPropagation(): void {
    this.#isStopped = true;
  }

  stopImmediatePropagation(): void {
    this.#isStopped = this.#state.isImmediatelyStopped = true;
  }
}

export class CustomEvent extends Event {
  readonly #detail: unknown;

  constructor(type: string, init?: CustomEventInit<unknown>) {
    super(type, init);
    this.#detail = init?.detail ?? null;
  }

  get detail(): unknown {
    return this.#detail;
  }
}

Object.assign(Event, PHASES);
defineInterface(Event, "Event");
defineInterface(CustomEvent, "CustomEvent");
