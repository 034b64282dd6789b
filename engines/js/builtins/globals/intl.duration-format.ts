import { restoreGlobals } from "./intl/polyfill-scope.ts";
import { DurationFormat } from "@formatjs/intl-durationformat";
import { loadIntlBuiltin } from "./intl/builtins.ts";
import { wrapPolyfill } from "./intl/wrap-polyfill.ts";

restoreGlobals({ ListFormat: loadIntlBuiltin("list-format"), NumberFormat: loadIntlBuiltin("number-format") });

// The polyfill contains its data, but omits locales such as zh-TW, whose units would then be those of the bare language.
const addLocale = ({ locale }: { locale: string }) => {
  DurationFormat.localeData[locale] ??= DurationFormat.localeData[locale.split("-")[0]];
  DurationFormat.availableLocales.add(locale);
};
Object.assign(DurationFormat, { __addLocaleData: addLocale });

export default wrapPolyfill(DurationFormat, { area: "lists" });
