// Builds elements. Strings only ever become text nodes or attribute values, so nothing in them is markup.

/** @typedef {Node | string | false | null} Child */
/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => HTMLElement} */
export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(kind: string, heads: string[], rows: Child[][]) => HTMLElement} */
export const table = (kind, heads, rows) =>
  html("table", { class: kind },
    html("tr", {}, ...heads.map((head) => html("th", {}, head))),
    ...rows.map((row) => html("tr", {}, ...row.map((cell) => html("td", {}, cell)))));

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const panel = (title, ...children) => html("div", { class: "panel" }, html("h3", {}, title), ...children);

/** @type {(n: number) => string} */
export const count = (n) => n.toLocaleString("en", { maximumFractionDigits: n < 10 ? 1 : 0 });

/** @type {(seconds: number) => string} */
export const duration = (seconds) =>
  seconds < 0.001 ? `${count(seconds * 1e6)} µs` : seconds < 1 ? `${count(seconds * 1000)} ms` : `${count(seconds)} s`;

/** @type {Map<string, number>} */
const colours = new Map();

/**
 * Returns the class that gives a replica its colour, which stays the same while the page is open.
 * @param {string} owner
 */
export function colourOf(owner) {
  if (owner && !colours.has(owner)) colours.set(owner, colours.size % 8);
  return owner ? `owner-${colours.get(owner)}` : "owner-none";
}

/**
 * Shows new contents, unless that would take away a click or a selection in progress.
 * @param {HTMLElement} root
 * @param {Node[]} children
 */
export function redraw(root, children) {
  const selection = getSelection();
  if (root.matches(":active") || (selection && !selection.isCollapsed && root.contains(selection.anchorNode))) return;
  const focused = root.contains(document.activeElement) ? document.activeElement?.id : "";
  root.replaceChildren(...children);
  if (focused) document.getElementById(focused)?.focus();
}

/**
 * Calls step a second after each call has ended.
 * @param {() => Promise<void>} step
 */
export async function repeat(step) {
  try {
    await step();
  } finally {
    setTimeout(() => repeat(step), 1000);
  }
}
