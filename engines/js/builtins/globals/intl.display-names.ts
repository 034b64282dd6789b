import { restoreGlobals } from "./intl/polyfill-scope.ts";
import { DisplayNames } from "@formatjs/intl-displaynames";
import { wrapPolyfill } from "./intl/wrap-polyfill.ts";

restoreGlobals();

export default wrapPolyfill<typeof Intl.DisplayNames>(DisplayNames, { area: "display-names" });
