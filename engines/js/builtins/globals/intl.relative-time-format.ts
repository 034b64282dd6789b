import { restoreGlobals } from "./intl/polyfill-scope.ts";
import RelativeTimeFormat from "@formatjs/intl-relativetimeformat";
import { loadIntlBuiltin } from "./intl/builtins.ts";
import { wrapPolyfill } from "./intl/wrap-polyfill.ts";

restoreGlobals({ NumberFormat: loadIntlBuiltin("number-format"), PluralRules: loadIntlBuiltin("plural-rules") });

export default wrapPolyfill<typeof Intl.RelativeTimeFormat>(RelativeTimeFormat, { area: "relative" });
