import { restoreGlobals } from "./intl/polyfill-scope.ts";
import { Locale } from "@formatjs/intl-locale";

restoreGlobals();

// These methods query a native `Intl`, and return defaults without one.
for (const name of ["getCalendars", "getCollations", "getNumberingSystems"]) Reflect.deleteProperty(Locale.prototype, name);

export default Locale;
