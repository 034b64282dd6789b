import dayjs from "dayjs";
import "dayjs/locale/de.js";
import customParseFormat from "dayjs/plugin/customParseFormat.js";
import relativeTime from "dayjs/plugin/relativeTime.js";
import timezone from "dayjs/plugin/timezone.js";
import utc from "dayjs/plugin/utc.js";

for (const plugin of [customParseFormat, relativeTime, timezone, utc]) dayjs.extend(plugin);
const start = dayjs("2024-01-31T22:30:00Z");

export default async () => ({
  arithmetic: start.add(1, "month").endOf("week").format(),
  locale: start.locale("de").format("dddd, D. MMMM YYYY"),
  zones: ["America/Los_Angeles", "Asia/Kathmandu"].map((zone) => start.tz(zone).format()),
  localTime: dayjs.tz("2024-07-01 09:00", "Europe/Berlin").toISOString(),
  parsing: [dayjs("05/03/24 1:02 PM", "DD/MM/YY h:mm A").toJSON(), dayjs("2024-02-30", "YYYY-MM-DD", true).isValid()],
  relative: start.from(start.add(40, "day")),
});
