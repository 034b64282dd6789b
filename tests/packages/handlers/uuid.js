import { parse, stringify, v3, v4, v5, v7, validate, version } from "uuid";
import { captureError } from "../helpers.js";

export default async () => {
  const orderedIds = Array.from({ length: 100 }, () => v7());
  return {
    nameBased: [v3("example.com", v3.DNS), v5("https://example.com/ü", v5.URL)],
    random: [version(v4()), new Set(Array.from({ length: 100 }, () => v4())).size],
    ordered: [orderedIds.every(validate), orderedIds.join() === orderedIds.toSorted().join()],
    roundTrip: stringify(parse(v5.DNS)),
    error: await captureError(() => parse("text")),
  };
};
