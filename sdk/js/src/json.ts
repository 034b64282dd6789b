/** JSON parsing and serialization without loss of numeric precision. */

/** TypeScript's library does not declare the source text access of `JSON` yet. */
const json = JSON as JSON & { rawJSON(text: string): unknown };

/** Kept here, because a handler may replace the global function. */
const { stringify } = JSON;

/** A `number` holds any 15 digits, unless the exponent is extreme. */
const MAY_LOSE_DIGITS = /[\d.]{16}|\d[eE][+-]?\d{3}/;
let mayLoseDigits = (text: string) => MAY_LOSE_DIGITS.test(text);

/** Lets the sandbox supply a faster equivalent of `MAY_LOSE_DIGITS`. */
export function setDigitTest(test: (text: string) => boolean): void {
  mayLoseDigits = test;
}

/** From this magnitude on, `JSON.stringify` writes a `number` with an exponent. */
const MIN_EXPONENTIAL = 1e21;

/** A JSON number with a fraction or an exponent that a `number` would round. It is written back as the same JSON number. */
export class Decimal {
  readonly text: string;

  constructor(text: string) {
    if (!/^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/.test(text)) throw new SyntaxError(`"${text}" is not a JSON number`);
    this.text = text;
  }

  /** Rounds to the nearest `number`. */
  toNumber(): number {
    return Number(this.text);
  }

  toString(): string {
    return this.text;
  }

  toJSON(): unknown {
    return json.rawJSON(this.text);
  }

  valueOf(): never {
    throw new TypeError(`a number cannot hold ${this.text}. Call toString() for its digits, or toNumber() to round it`);
  }
}

// A handler that receives a bigint must be able to pass it to `JSON.stringify`, which would otherwise throw.
if (!("toJSON" in BigInt.prototype)) {
  Object.defineProperty(BigInt.prototype, "toJSON", {
    configurable: true,
    writable: true,
    value(this: bigint): unknown {
      return json.rawJSON(String(this));
    },
  });
}

/** Like `JSON.stringify`, but half of a surrogate pair becomes U+FFFD, as it does in UTF-8. Postgres rejects its escape. */
export function stringifyJson(value: unknown): string {
  const text = stringify(value) ?? "null";
  return text.includes("\\ud") ? text.replace(/\\\\|\\ud[89a-f]../g, (escape) => (escape.length === 2 ? escape : "\ufffd")) : text;
}

function getSignificantDigits(text: string): string | undefined {
  return /[1-9](\d*[1-9])?/.exec(text.replace(/\.|e.*/gi, ""))?.[0];
}

function parseNumber(value: number, source: string): number | bigint | Decimal {
  const isExact = getSignificantDigits(source) === getSignificantDigits(String(value));
  if (!/^-?\d+$/.test(source)) return isExact ? value : new Decimal(source);
  // Postgres writes 1e21 without an exponent, and it must parse to the original `number`.
  return Number.isSafeInteger(value) || (isExact && Math.abs(value) >= MIN_EXPONENTIAL) ? value : BigInt(source);
}

/** Like `JSON.parse`, but a number that would be rounded becomes a `bigint` or, unless `roundFractions`, a `Decimal`. */
export function parseJson<Value>(text: string, { roundFractions = false } = {}): Value {
  if (!mayLoseDigits(text)) return JSON.parse(text);
  return JSON.parse(text, (_key: string, value: unknown, context?: { source?: string }) => {
    if (typeof value !== "number" || context?.source === undefined) return value;
    const parsed = parseNumber(value, context.source);
    return roundFractions && parsed instanceof Decimal ? value : parsed;
  });
}
