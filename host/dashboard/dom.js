// Creates elements. Strings always become text nodes, so job data is never parsed as markup.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => void)>} Attributes */

/** @type {<E extends Element>(element: E, attributes: Attributes, children: Child[]) => E} */
function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  for (const child of children) {
    if (Array.isArray(child)) populateElement(element, {}, child);
    else if (child !== false && child != null) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, attributes: Attributes, ...children: Child[]) => HTMLElementTagNameMap[K]} */
export const createHtml = (tag, attributes, ...children) =>
  populateElement(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
export const createSvg = (tag, attributes, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(selector: string) => HTMLElement} */
export const findElement = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
