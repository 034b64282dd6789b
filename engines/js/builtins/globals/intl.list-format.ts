import { restoreGlobals } from "./intl/polyfill-scope.ts";
import ListFormat from "@formatjs/intl-listformat";
import { wrapPolyfill } from "./intl/wrap-polyfill.ts";

restoreGlobals();

export default wrapPolyfill<typeof Intl.ListFormat>(ListFormat, { area: "lists" });
