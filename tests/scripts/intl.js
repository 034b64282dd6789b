// Compares `Intl`, the `toLocale…` methods and `Temporal` with those of Node.js.

const LOCALES = ["en-US", "en-GB", "en-IN", "de-DE", "de-CH", "fr", "es-MX", "pt-BR", "pt-PT", "sv-SE", "ru", "tr", "ko", "zh-TW", "ar-EG"];
const TIME = Date.UTC(2024, 2, 5, 15, 4, 9, 123);
const DATE_OPTIONS = [
  {},
  { year: "numeric", month: "2-digit", day: "2-digit" },
  { weekday: "long", year: "numeric", month: "long", day: "numeric", hour: "numeric", minute: "numeric", timeZoneName: "long" },
  { era: "short", year: "numeric", month: "short" },
  { hour: "numeric" },
  { hour: "2-digit", minute: "2-digit", hour12: true },
  { hour: "numeric", minute: "numeric", second: "numeric", fractionalSecondDigits: 3, hourCycle: "h23" },
  { dateStyle: "full", timeStyle: "long" },
  { dateStyle: "short", timeStyle: "short", hour12: false },
];
const NUMBER_OPTIONS = [
  {},
  { style: "currency", currency: "EUR" },
  { style: "currency", currency: "USD", currencyDisplay: "name" },
  { style: "percent", minimumFractionDigits: 1 },
  { notation: "compact", compactDisplay: "long" },
  { style: "unit", unit: "kilometer-per-hour", unitDisplay: "long" },
];
/** Each time is that of a transition, or one that a recurring rule covers. */
const ZONE_TIMES = [
  ["America/New_York", "2024-03-10T07:00Z"],
  ["America/New_York", "2090-11-05T06:00Z"],
  ["America/Havana", "2026-11-01T05:00Z"],
  ["Europe/Dublin", "2024-03-31T01:00Z"],
  ["Europe/Istanbul", "2015-03-29T01:00Z"],
  ["Australia/Lord_Howe", "2024-04-06T15:00Z"],
  ["Pacific/Apia", "2011-12-30T10:00Z"],
  ["asia/kolkata", "1880-01-01T00:00Z"],
  ["Etc/GMT+5", "2024-01-01T00:00Z"],
  ["+05:30", "2024-01-01T00:00Z"],
];
const WORDS = ["z", "ä", "a", "Z", "A", "å", "ñ", "o", "ch", "ı", "i", "item 10", "item 9", "中", "啊", "я"];

function getErrorName(action) {
  try {
    return `no error: ${action()}`;
  } catch (error) {
    return error.name;
  }
}

function formatInLocale(locale) {
  return {
    dates: DATE_OPTIONS.map((options) => new Intl.DateTimeFormat(locale, { ...options, timeZone: "Europe/Berlin" }).format(TIME)),
    dateMethods: ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"].map((name) => new Date(TIME)[name](locale)),
    numbers: NUMBER_OPTIONS.map((options) => [1, -1234567.5].map((value) => value.toLocaleString(locale, options))),
    numberLocale: new Intl.NumberFormat(locale).resolvedOptions().locale,
    plurals: [0, 1, 2, 5, 1.5].map((value) => new Intl.PluralRules(locale).select(value)),
    relative: [-1, 5].map((value) => new Intl.RelativeTimeFormat(locale, { numeric: "auto" }).format(value, "day")),
    list: new Intl.ListFormat(locale).format(["a", "b", "c"]),
    duration: new Intl.DurationFormat(locale, { style: "long" }).format({ hours: 1, minutes: 30 }),
    region: new Intl.DisplayNames(locale, { type: "region" }).of("US"),
    sorted: WORDS.toSorted((left, right) => left.localeCompare(right, locale)),
  };
}

function formatAroundTransition([timeZone, isoTime]) {
  const time = Date.parse(isoTime);
  const createFormat = (timeZoneName) => new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName, hour: "numeric" });
  const formats = ["long", "short", "longOffset"].map(createFormat);
  return [formats[0].resolvedOptions().timeZone, ...formats.flatMap((format) => [format.format(time - 1), format.format(time)])];
}

function useTemporal() {
  const meeting = Temporal.ZonedDateTime.from("2024-03-09T02:30[America/New_York]");
  return [
    meeting.add({ days: 1 }).toString(),
    meeting.getTimeZoneTransition("next").toString(),
    meeting.withTimeZone("Asia/Tokyo").toLocaleString("de-DE"),
    meeting.until(meeting.add({ days: 2 })).toString(),
    new Date(TIME).toTemporalInstant().toString(),
    new Intl.DateTimeFormat("fr", { dateStyle: "long" }).format(Temporal.PlainDate.from("2024-02-29")),
  ];
}

export default async () => ({
  ...Object.fromEntries(LOCALES.map((locale) => [`locale ${locale}`, formatInLocale(locale)])),
  ...Object.fromEntries(ZONE_TIMES.map((entry) => [`zone ${entry.join(" ")}`, formatAroundTransition(entry)])),
  "default locale and zone": [Intl.DateTimeFormat().resolvedOptions(), Intl.NumberFormat().resolvedOptions(), Intl.Collator().resolvedOptions()],
  "resolved date options": DATE_OPTIONS.map((options) => new Intl.DateTimeFormat("en-GB", options).resolvedOptions()),
  "date parts": new Intl.DateTimeFormat("en-US", { dateStyle: "medium", timeStyle: "long" }).formatToParts(TIME),
  "date ranges": [3_600_000, 3 * 86_400_000].map((durationMs) =>
    DATE_OPTIONS.slice(0, 3).map((options) => new Intl.DateTimeFormat("en-US", options).formatRange(TIME, TIME + durationMs)),
  ),
  "hour cycles at midnight": ["h11", "h12", "h23", "h24"].map((hourCycle) =>
    new Intl.DateTimeFormat("en-US", { hourCycle, timeStyle: "short" }).format(0),
  ),
  "extreme dates": [-8.64e15, -62_198_755_200_000, 8.64e15, NaN].map((time) => new Date(time).toLocaleDateString("en-US", { era: "short" })),
  "locale extensions": ["en-u-hc-h23", "hi-u-nu-deva", "th-u-ca-gregory"].map((tag) => new Date(TIME).toLocaleString(tag)),
  "locale fallback": ["en-us", "de-JP", "xx", ["xx", "fr"], new Intl.Locale("de-AT")].map((locales) => (1234567.5).toLocaleString(locales)),
  "number parts": new Intl.NumberFormat("de-DE", { style: "currency", currency: "EUR" }).formatToParts(-1234.5),
  "special numbers": [NaN, -Infinity, -0, 1.005, 1e21, 12345678901234567890123n].map((value) => value.toLocaleString()),
  "arrays": [[1234.5, null, new Date(0)].toLocaleString("de"), new Float64Array([1234.5, 2]).toLocaleString("de")],
  "collator options": [{ numeric: true }, { caseFirst: "upper" }, { sensitivity: "base" }, { collation: "phonebk" }].map((options) =>
    WORDS.toSorted(new Intl.Collator("de", options).compare),
  ),
  "collator extension": new Intl.Collator("de-u-co-phonebk-kn").resolvedOptions(),
  "case mapping": ["Iıİi".toLocaleUpperCase("tr"), "Iıİi".toLocaleLowerCase("tr"), "Straße".toLocaleUpperCase()],
  "ordinals": [1, 2, 3, 11, 22].map((value) => new Intl.PluralRules("en", { type: "ordinal" }).select(value)),
  "locales": [Intl.getCanonicalLocales(["EN-us", "iw"]), new Intl.Locale("zh-TW").maximize().toString()],
  "supported locales": Intl.NumberFormat.supportedLocalesOf(["xx", "de"]),
  "segments": ["grapheme", "word"].map((granularity) =>
    Array.from(new Intl.Segmenter("en", { granularity }).segment("It's 👩‍👩‍👧 3.5!"), ({ segment }) => segment),
  ),
  "supported zones": Intl.supportedValuesOf("timeZone").includes("Europe/Berlin"),
  "instances": ["DateTimeFormat", "NumberFormat", "Collator", "PluralRules"].map((name) => {
    const instance = new Intl[name]();
    return [instance instanceof Intl[name], instance.constructor === Intl[name], String(instance)];
  }),
  "Temporal": useTemporal(),
  "errors": [
    () => new Intl.DateTimeFormat("en", { timeZone: "Mars/Olympus" }),
    () => new Intl.DateTimeFormat("en", { month: "wide" }),
    () => new Intl.DateTimeFormat("en", { dateStyle: "long", hour: "numeric" }),
    () => new Intl.DateTimeFormat().format(NaN),
    () => new Date(0).toLocaleDateString("en", { timeStyle: "long" }),
    () => new Intl.NumberFormat("en_US"),
    () => (1).toLocaleString("en", { style: "currency" }),
    () => "a".localeCompare("b", "en", { sensitivity: "high" }),
    () => Intl.supportedValuesOf("color"),
  ].map(getErrorName),
});
