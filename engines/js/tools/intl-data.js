// Reads the data files of FormatJS and CLDR.

import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** @typedef {ReturnType<typeof JSON.parse>} Json */

/**
 * @param {string} packageName
 * @param {string} path
 */
export function resolvePackagePath(packageName, path) {
  return join(dirname(fileURLToPath(import.meta.resolve(`@formatjs/intl-${packageName}`))), path);
}

/** @param {string} packageName */
export function listDataLocales(packageName) {
  const fileNames = readdirSync(resolvePackagePath(packageName, "locale-data"));
  return fileNames.flatMap((name) => (name.endsWith(".js") ? [name.slice(0, -".js".length)] : [])).sort();
}

/**
 * Returns the argument with which a data file calls its polyfill.
 * @param {string} packageName
 * @param {string} path
 * @returns {Json}
 */
export function evaluateDataFile(packageName, path) {
  let result;
  const capture = (/** @type {Json} */ data) => (result = data);
  const intl = new Proxy({}, { has: () => true, get: () => ({ __addLocaleData: capture, __addTZData: capture }) });
  new Function("Intl", readFileSync(resolvePackagePath(packageName, path), "utf8"))(intl);
  return result;
}

/**
 * @param {string} packageName
 * @param {string} locale
 */
export function readLocaleData(packageName, locale) {
  return evaluateDataFile(packageName, `locale-data/${locale}.js`).data;
}

/**
 * @param {string} specifier
 * @returns {Json}
 */
export function readCldrFile(specifier) {
  return JSON.parse(readFileSync(fileURLToPath(import.meta.resolve(specifier)), "utf8"));
}
