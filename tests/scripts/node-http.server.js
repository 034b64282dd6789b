export { default } from "./fetch.server.js";
