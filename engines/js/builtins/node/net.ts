import { createUnsupportedFunctions } from "./shared/errors.ts";

function isIPv4(text: string): boolean {
  return /^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){4}$/.test(`${text}.`);
}

function isIPv6(text: string): boolean {
  const address = /^([\da-f:.]+)(%[\da-z.:-]+)?$/i.exec(text)?.[1];
  return address !== undefined && URL.canParse(`http://[${address}]`);
}

export default {
  isIP: (text: string) => (isIPv4(text) ? 4 : isIPv6(text) ? 6 : 0),
  isIPv4,
  isIPv6,
  ...createUnsupportedFunctions("net", ["connect", "createConnection", "Socket"]),
};
