// Builds elements. Strings only ever become text nodes or attribute values, so nothing in them is markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | ((event: Event) => void)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  // A child that is left out keeps its place, so that its siblings are matched as before.
  element.append(...children.map((child) => child || ""));
  return element;
}

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => HTMLElement} */
export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(id: string, label: string, onclick: () => void, more?: Attributes) => HTMLElement} */
export const button = (id, label, onclick, more = {}) => html("button", { id, type: "button", onclick, ...more }, label);

/**
 * A button that stays in its place, and keeps the focus, while there is nothing for it to do.
 * @type {(able: boolean, id: string, label: string, onclick: () => void) => HTMLElement}
 */
export const buttonIf = (able, id, label, onclick) => button(id, label, able ? onclick : () => {}, { "aria-disabled": `${!able}` });

/**
 * Asks before a change. Escape cancels.
 * @type {(id: string, words: {question: string, effect: string, yes: string}, confirm: () => void, cancel: () => void) => HTMLElement}
 */
export const confirmation = (id, { question, effect, yes }, confirm, cancel) =>
  html("div", { class: "row confirm", role: "group", "aria-label": "Confirm", onkeydown: (event) => /** @type {KeyboardEvent} */ (event).key === "Escape" ? cancel() : undefined },
    html("p", {}, html("b", {}, question), ` ${effect}`), button(`${id}-confirm`, yes, confirm), button(`${id}-cancel`, "Cancel", cancel));

/**
 * Gives an element the focus, and scrolls only as far as it takes to see it, with the question that it answers.
 * @param {string} id
 */
export function reveal(id) {
  const element = document.getElementById(id);
  element?.focus({ preventScroll: true });
  (element?.closest(".confirm") ?? element)?.scrollIntoView({ block: "nearest" });
}

/**
 * A row's key keeps it the same element while others come and go. On a phone each cell shows its heading.
 * @type {(kind: string, heads: string[], rows: [key: string, ...cells: Child[]][]) => HTMLElement}
 */
export const table = (kind, heads, rows) =>
  html("div", { class: "scroll" }, html("table", { class: kind },
    html("thead", {}, html("tr", {}, ...heads.map((head) => html("th", {}, head)))),
    html("tbody", {}, ...rows.map(([key, ...cells]) =>
      html("tr", { "data-key": key }, ...heads.map((head, i) => html("td", { "data-head": head }, cells[i])))))));

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const panel = (title, ...children) => html("div", { class: "panel" }, html("h3", {}, title), ...children);

/** @type {(...children: Child[]) => HTMLElement} */
export const note = (...children) => html("p", { class: "faint" }, ...children);

/** @type {(...children: Child[]) => HTMLElement} */
export const warning = (...children) => html("p", { class: "alert", role: "alert" }, ...children);

/** @type {(n: number) => string} */
export const count = (n) => n.toLocaleString("en", { maximumFractionDigits: n < 10 ? 1 : 0 });

/** @type {(n: number, thing: string) => string} */
export const several = (n, thing) => `${count(n)} ${thing}${n === 1 ? "" : "s"}`;

/** @type {(seconds: number) => string} */
export const duration = (seconds) =>
  seconds < 0.001 ? `${count(seconds * 1e6)} µs` : seconds < 1 ? `${count(seconds * 1000)} ms` : `${count(seconds)} s`;

/** @type {(ms: number) => string} */
export const ago = (ms) => (ms < 120_000 ? `${Math.round(ms / 1000)} s ago` : `${count(Math.round(ms / 60_000))} min ago`);

/**
 * Returns the name in a client id, which may go on with an address.
 * @param {string} id
 */
export const nameOf = (id) => id.split("@https://")[0];

/** @type {Map<string, number>} */
const colourByName = new Map();
/** When each colour was last drawn. */
const drawn = Array.from({ length: 12 }, () => 0);
let draws = 0;

/**
 * Returns the class that gives a replica its colour. A new one takes that which has gone unused the longest.
 * @param {string} owner
 */
export function colourOf(owner) {
  const name = nameOf(owner);
  if (!name) return "owner-none";
  if (!colourByName.has(name)) colourByName.set(name, drawn.indexOf(Math.min(...drawn)));
  const index = colourByName.get(name) ?? 0;
  drawn[index] = ++draws;
  return `owner-${index}`;
}

/**
 * Calls step every second, or as soon as the last call has ended, until it returns false.
 * @param {() => Promise<boolean>} step
 */
export async function repeat(step) {
  const next = performance.now() + 1000;
  let again = true;
  try {
    again = await step();
  } finally {
    if (again) setTimeout(() => repeat(step), next - performance.now());
  }
}
