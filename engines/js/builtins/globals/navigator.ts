export const navigator = Object.freeze({
  userAgent: "wasmill",
  platform: "",
  hardwareConcurrency: 1,
  language: "en-US",
  languages: Object.freeze(["en-US"]),
});
