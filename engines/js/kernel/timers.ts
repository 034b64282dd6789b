/** `setTimeout`, `setInterval` and `setImmediate`. A timer is an object, as in Node.js, and converts to its id. */

type Callback = (...parameters: unknown[]) => void;

const MAX_DELAY_MS = 2 ** 31 - 1;
const getTimeMs = performance.now.bind(performance);

/** Sorted by `dueAt`, and then by the order of scheduling. */
const queue: Timeout[] = [];
const activeTimers = new Map<number, Timeout>();
let lastId = 0;

/** Returns the number of timers that are due at or before `time`. */
function countDueTimers(time: number): number {
  let [low, high] = [0, queue.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (queue[middle].dueAt <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

class Timeout {
  readonly #id = ++lastId;
  readonly #callback: () => void;
  readonly #delayMs: number;
  readonly #repeats: boolean;
  #hasRef = true;
  dueAt = 0;

  constructor(callback: Callback, parameters: unknown[], delayMs: number, repeats: boolean) {
    if (typeof callback !== "function") throw new TypeError("a timer's callback must be a function");
    this.#callback = () => Reflect.apply(callback, this, parameters);
    this.#delayMs = delayMs >= 1 && delayMs <= MAX_DELAY_MS ? Math.trunc(delayMs) : 0;
    this.#repeats = repeats;
    this.refresh();
  }

  static fire(timer: Timeout): void {
    if (timer.#repeats) timer.refresh();
    else timer.close();
    timer.#callback();
  }

  refresh(): this {
    this.close();
    this.dueAt = getTimeMs() + Math.max(this.#delayMs, Number(this.#repeats));
    queue.splice(countDueTimers(this.dueAt), 0, this);
    activeTimers.set(this.#id, this);
    return this;
  }

  close(): this {
    if (!activeTimers.delete(this.#id)) return this;
    queue.splice(queue.lastIndexOf(this, countDueTimers(this.dueAt) - 1), 1);
    return this;
  }

  // No timer keeps an attempt running, so these three only record the flag.
  ref(): this {
    this.#hasRef = true;
    return this;
  }

  unref(): this {
    this.#hasRef = false;
    return this;
  }

  hasRef(): boolean {
    return this.#hasRef;
  }

  [Symbol.toPrimitive](): number {
    return this.#id;
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

function clearTimer(timer: unknown): void {
  activeTimers.get(Number(timer))?.close();
}

export const timerGlobals = {
  setTimeout: (callback: Callback, delayMs = 0, ...rest: unknown[]) => new Timeout(callback, rest, delayMs, false),
  setInterval: (callback: Callback, delayMs = 0, ...rest: unknown[]) => new Timeout(callback, rest, delayMs, true),
  setImmediate: (callback: Callback, ...rest: unknown[]) => new Timeout(callback, rest, 0, false),
  clearTimeout: clearTimer,
  clearInterval: clearTimer,
  clearImmediate: clearTimer,
};

/** Returns the milliseconds until the next timer is due, or undefined if there is none. */
export function getNextDelayMs(): number | undefined {
  return queue.length ? Math.max(queue[0].dueAt - getTimeMs(), 0) : undefined;
}

export function fireNextTimer(): void {
  Timeout.fire(queue[0]);
}

/** Stops the clock of the pending timers, and returns a function that restarts it. */
export function pauseTimers(): (() => void) | undefined {
  if (!queue.length) return undefined;
  const pausedAt = getTimeMs();
  return () => {
    const pausedMs = getTimeMs() - pausedAt;
    for (const timer of queue) timer.dueAt += pausedMs;
  };
}

export function clearAllTimers(): void {
  if (!queue.length) return;
  queue.length = 0;
  activeTimers.clear();
}
