import Stream from "readable-stream/lib/stream.js";
import "./stream/web-adapters.ts";

// The package has the default of Node.js 18.
Stream.setDefaultHighWaterMark(false, 64 * 1024);

export default Stream;
