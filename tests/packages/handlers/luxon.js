import { DateTime, Duration, Interval } from "luxon";

const start = DateTime.fromISO("2024-03-09T12:00:00", { zone: "America/New_York" });

export default async () => ({
  daylightSaving: [start.plus({ days: 1 }).toISO(), start.plus({ hours: 24 }).toISO()],
  zones: ["Europe/Berlin", "Asia/Kolkata", "Australia/Sydney"].map((zone) => start.setZone(zone).toFormat("ccc d LLL yyyy HH:mm ZZZZ")),
  locales: ["en-US", "de", "fr", "ja"].map((locale) => start.setLocale(locale).toLocaleString(DateTime.DATETIME_FULL)),
  parsing: DateTime.fromFormat("5 März 2024", "d MMMM yyyy", { locale: "de", zone: "utc" }).toISO(),
  relative: start.minus({ days: 3 }).toRelative({ base: start }),
  duration: Duration.fromObject({ minutes: 1501 }).rescale().toHuman(),
  weeks: Interval.after(start, { months: 1 })
    .splitBy({ weeks: 1 })
    .map((week) => week.start.toISOWeekDate()),
  invalidZone: start.setZone("Europe/Absent").invalidReason,
});
