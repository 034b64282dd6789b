import { restoreGlobals } from "./intl/polyfill-scope.ts";
import { NumberFormat } from "@formatjs/intl-numberformat";
import { wrapPolyfill } from "./intl/wrap-polyfill.ts";

restoreGlobals();

// The polyfill finds the plural rule of any other locale with a slow search that needs `Intl.Locale`.
export default wrapPolyfill<typeof Intl.NumberFormat>(NumberFormat, { area: "numbers", usesPluralLocale: true });
