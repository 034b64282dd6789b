import { URLPattern } from "urlpattern-polyfill/urlpattern";
import { defineInterface } from "./web/webidl.ts";

defineInterface(URLPattern, "URLPattern");

export { URLPattern };
