import { exportGlobals } from "./shared/globals.ts";

export default exportGlobals({}, ["performance"]);
