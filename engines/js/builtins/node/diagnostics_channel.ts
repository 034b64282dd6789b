// The package exports only an entry point that chooses these patches by `process.versions.node`, and so would apply none.
import addStoreMethods from "../../node_modules/dc-polyfill/patch-channel-store-methods.js";
import addSubscribeFunctions from "../../node_modules/dc-polyfill/patch-top-subscribe-unsubscribe.js";
import addHasSubscribers from "../../node_modules/dc-polyfill/patch-tracing-channel-has-subscribers.js";
import addTracingChannel from "../../node_modules/dc-polyfill/patch-tracing-channel.js";
import channels from "../../node_modules/dc-polyfill/reimplementation.js";

export default addHasSubscribers(addTracingChannel(addStoreMethods(addSubscribeFunctions(channels))));
