import { restoreGlobals } from "./intl/polyfill-scope.ts";
import { PluralRules } from "@formatjs/intl-pluralrules";
import { wrapPolyfill } from "./intl/wrap-polyfill.ts";

restoreGlobals();

/** The rule of a locale is stored as the source of a function. */
const compileRule = (rules: { fn: string }) => ({ ...rules, fn: new Function(`return ${rules.fn}`)() });

export default wrapPolyfill<typeof Intl.PluralRules>(PluralRules, { area: "plurals", convertData: compileRule });
