// The libraries that implement Node.js modules, with the types of those modules.

declare module "buffer/index.js" {
  export { Buffer, INSPECT_MAX_BYTES, kMaxLength } from "node:buffer";
}

declare module "events/events.js" {
  export { EventEmitter as default } from "node:events";
}

declare module "readable-stream/lib/stream.js" {
  import Stream from "node:stream";
  export default Stream;
}

declare module "string_decoder/lib/string_decoder.js" {
  export { StringDecoder } from "node:string_decoder";
}

declare module "path-browserify" {
  import path from "node:path";
  export default path;
}

declare module "assert/build/assert.js" {
  import assert from "node:assert";
  export default assert;
}

declare module "assert/build/internal/util/comparisons.js" {
  const comparisons: Record<string, (actual: unknown, expected: unknown) => boolean>;
  export default comparisons;
}

declare module "*/dc-polyfill/reimplementation.js" {
  const channels: object;
  export default channels;
}

declare module "*/dc-polyfill/patch-channel-store-methods.js" {
  export default function applyPatch(channels: object): object;
}

declare module "*/dc-polyfill/patch-top-subscribe-unsubscribe.js" {
  export default function applyPatch(channels: object): object;
}

declare module "*/dc-polyfill/patch-tracing-channel-has-subscribers.js" {
  export default function applyPatch(channels: object): object;
}

declare module "*/dc-polyfill/patch-tracing-channel.js" {
  export default function applyPatch(channels: object): object;
}

declare module "unenv/node/querystring" {
  import querystring from "node:querystring";
  export default querystring;
}

declare module "unenv/node/url" {
  const url: {
    Url: new () => { parse(input: string, parsesQuery?: boolean, slashesDenoteHost?: boolean): void };
    domainToUnicode(domain: string): string;
  };
  export default url;
}

declare module "unenv/node/internal/zlib/constants" {
  export const Z_FINISH: number;
}

declare module "unenv/node/internal/http/constants" {
  export { maxHeaderSize, METHODS, STATUS_CODES } from "node:http";
}

declare module "unenv/node/internal/http2/constants" {
  export const HTTP2_HEADER_PATH: string;
}

declare module "unenv/node/punycode" {
  const punycode: object;
  export default punycode;
}
