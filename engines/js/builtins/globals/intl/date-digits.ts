import { loadIntlBuiltin } from "./builtins.ts";
import { memoize } from "./memoize.ts";

export function createNumberFormat(locale: string, numberingSystem: string): Intl.NumberFormat {
  return new (loadIntlBuiltin<typeof Intl.NumberFormat>("number-format"))(locale, { numberingSystem });
}

const listDigits = memoize((numberingSystem: string) => {
  const { format } = createNumberFormat("en-US", numberingSystem);
  return Array.from({ length: 10 }, (_, digit) => format(digit));
});

/** Replaces `Intl.NumberFormat` for the integers of a date, because it is many times faster and needs no locale data. */
export class IntegerFormat {
  readonly #format: (value: number) => string;

  constructor(_locale: string, { numberingSystem = "latn", minimumIntegerDigits = 1 }) {
    const formatLatin = (value: number) => String(value).padStart(minimumIntegerDigits, "0");
    const digits = numberingSystem === "latn" ? undefined : listDigits(numberingSystem);
    this.#format = digits ? (value) => formatLatin(value).replace(/\d/g, (digit) => digits[Number(digit)]) : formatLatin;
  }

  get format(): (value: number) => string {
    return this.#format;
  }

  formatToParts(): object[] {
    return [{ type: "decimal", value: "." }];
  }
}
