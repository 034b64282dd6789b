import url from "unenv/node/url";

/** The package's version only applies Punycode, without the mapping and the validation of the URL standard. */
function domainToASCII(domain: string): string {
  return URL.parse(`ws://${domain}`)?.hostname ?? "";
}

/** The package's version logs a deprecation warning, which every job would repeat. */
function parse(input: unknown, parsesQuery?: boolean, slashesDenoteHost?: boolean) {
  if (input instanceof url.Url) return input;
  const result = new url.Url();
  result.parse(input as string, parsesQuery, slashesDenoteHost);
  return result;
}

export default { ...url, parse, domainToASCII, domainToUnicode: (domain: string) => url.domainToUnicode(domainToASCII(domain)) };
