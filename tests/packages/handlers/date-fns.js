import {
  addBusinessDays,
  eachWeekOfInterval,
  format,
  formatDistance,
  intervalToDuration,
  intlFormat,
  isValid,
  parse,
  parseISO,
} from "date-fns";
import { de, ja } from "date-fns/locale";

const [start, end] = [parseISO("2024-01-31T10:30:00+02:00"), parseISO("2024-03-15")];

export default async () => ({
  formats: [format(start, "PPPPpppp"), format(start, "PPPP", { locale: de }), format(start, "PPP", { locale: ja })],
  businessDays: addBusinessDays(start, 10),
  weeks: eachWeekOfInterval({ start, end }, { weekStartsOn: 1 }),
  duration: [intervalToDuration({ start, end }), formatDistance(start, end, { addSuffix: true })],
  parsing: [parse("5. März 2024", "do MMMM yyyy", start, { locale: de }), isValid(parse("30.02.2024", "dd.MM.yyyy", start))],
  intl: intlFormat(start, { dateStyle: "long", timeStyle: "short", timeZone: "Asia/Tokyo" }, { locale: "en-GB" }),
});
