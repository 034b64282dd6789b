/** The methods that `kernel/locale-methods.ts` installs, by class. */

import { requireBuiltin } from "../../kernel/api.ts";
import { data, loadIntlBuiltin } from "./intl/builtins.ts";

type Locales = string | string[] | undefined;
type Options = Record<string, unknown> | undefined;
type Localizable = { toLocaleString(locales: Locales, options: Options): string };

const MAX_CACHED_INSTANCES = 64;
const DATE_FIELDS = ["weekday", "year", "month", "day"];
const TIME_FIELDS = ["dayPeriod", "hour", "minute", "second", "fractionalSecondDigits"];
const DATE_DEFAULTS = { year: "numeric", month: "numeric", day: "numeric" };
const TIME_DEFAULTS = { hour: "numeric", minute: "numeric", second: "numeric" };

/** Returns undefined if the arguments are not plain data. */
function createCacheKey(locales: unknown, options: Options): string | undefined {
  if (typeof locales === "object" && !(Array.isArray(locales) && locales.every((tag) => typeof tag === "string"))) return undefined;
  let key = locales === undefined ? "" : JSON.stringify(locales);
  if (options === undefined) return key;
  if (options === null || Object.getPrototypeOf(options) !== Object.prototype) return undefined;
  for (const name in options) {
    const value = options[name];
    if (typeof value === "object") return undefined;
    key += `\0${name}\0${typeof value}\0${value}`;
  }
  return key;
}

/** Returns a function that constructs the default export of `builtin`, and reuses the instance for equal arguments. */
function createInstanceCache<Instance>(builtin: string, convertOptions = (options: Options) => options) {
  const instances = new Map<string | undefined, Instance>();
  return (locales: Locales, options: Options): Instance => {
    const key = createCacheKey(locales, options);
    let instance = instances.get(key);
    if (instance) return instance;
    const constructor = loadIntlBuiltin<new (locales: Locales, options: Options) => Instance>(builtin);
    instance = new constructor(locales, convertOptions(options));
    if (instances.size >= MAX_CACHED_INSTANCES) instances.clear();
    if (key !== undefined) instances.set(key, instance);
    return instance;
  };
}

const getNumberFormat = createInstanceCache<Intl.NumberFormat>("number-format");
const getCollator = createInstanceCache<Intl.Collator>("collator");

/** The method adds `defaults` unless the options have a style or one of `fields`. */
function createDateMethod(fields: string[], defaults: object, invalidStyle?: string) {
  const getFormat = createInstanceCache<Intl.DateTimeFormat>("date-time-format", (options = {}) => {
    if (invalidStyle && options[invalidStyle] !== undefined) throw new TypeError(`Invalid option : ${invalidStyle}`);
    const hasFields = [...fields, "dateStyle", "timeStyle"].some((name) => options[name] !== undefined);
    return hasFields ? options : { __proto__: options, ...defaults };
  });
  return function (this: Date, locales: Locales, options: Options): string {
    const time = Date.prototype.getTime.call(this);
    return Number.isNaN(time) ? "Invalid Date" : getFormat(locales, options).format(time);
  };
}

function convertToString(receiver: unknown): string {
  if (receiver === undefined || receiver === null) throw new TypeError(`a method of String.prototype was called on ${receiver}`);
  return `${receiver}`;
}

/** Four languages tailor the case mappings of Unicode. */
function convertCase(text: string, locales: Locales, isUpper: boolean): string {
  const language = data.canonicalizeLocales(locales)[0]?.split("-")[0];
  if (language === "tr" || language === "az") {
    return isUpper ? text.replaceAll("i", "İ").toUpperCase() : text.replace(/İ|I\u0307/g, "i").replaceAll("I", "ı").toLowerCase();
  }
  const isTailored = language === "el" ? isUpper && /\p{sc=Greek}/u.test(text) : language === "lt" && /[ÌÍĨ]|\p{Mn}/u.test(text);
  if (isTailored) throw new RangeError(`the sandbox does not support the case mapping of the locale ${language} for this text`);
  return isUpper ? text.toUpperCase() : text.toLowerCase();
}

const numberMethods = {
  toLocaleString(this: number, locales: Locales, options: Options): string {
    return getNumberFormat(locales, options).format(Number.prototype.valueOf.call(this));
  },
};

const bigIntMethods = {
  toLocaleString(this: bigint, locales: Locales, options: Options): string {
    return getNumberFormat(locales, options).format(BigInt.prototype.valueOf.call(this));
  },
};

const arrayMethods = {
  toLocaleString(this: ArrayLike<Localizable | undefined>, locales: Locales, options: Options): string {
    return Array.from({ length: this.length }, (_, index) => this[index]?.toLocaleString(locales, options)).join(",");
  },
};

const dateMethods = {
  toLocaleString: createDateMethod([...DATE_FIELDS, ...TIME_FIELDS], { ...DATE_DEFAULTS, ...TIME_DEFAULTS }),
  toLocaleDateString: createDateMethod(DATE_FIELDS, DATE_DEFAULTS, "timeStyle"),
  toLocaleTimeString: createDateMethod(TIME_FIELDS, TIME_DEFAULTS, "dateStyle"),
  toTemporalInstant(this: Date): unknown {
    return requireBuiltin<{ default: { toTemporalInstant(): unknown } }>("globals/temporal").default.toTemporalInstant.call(this);
  },
};

const stringMethods = {
  localeCompare(this: unknown, other: string, locales: Locales, options: Options): number {
    return getCollator(locales, options).compare(convertToString(this), other);
  },
  toLocaleUpperCase(this: unknown, locales: Locales): string {
    return convertCase(convertToString(this), locales, true);
  },
  toLocaleLowerCase(this: unknown, locales: Locales): string {
    return convertCase(convertToString(this), locales, false);
  },
};

export default { Number: numberMethods, BigInt: bigIntMethods, Array: arrayMethods, Date: dateMethods, String: stringMethods };
