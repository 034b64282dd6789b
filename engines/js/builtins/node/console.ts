export { console as default } from "../globals/console.ts";
