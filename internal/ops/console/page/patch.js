// Changes a page in place. Focus, selection and scroll positions belong to nodes, so they
// last as long as those are kept.

/** @type {(node: Node) => string} */
const keyOf = (node) => (node instanceof Element && (node.getAttribute("data-key") ?? node.id)) || "";

/**
 * Makes the children of parent like the given ones. Those with an id or a data-key are matched
 * by it, and the others by their order.
 * @param {Element} parent
 * @param {Node[]} children
 */
export function patch(parent, children) {
  const present = [...parent.childNodes];
  const keyed = new Map(present.map((node) => [keyOf(node), node]));
  const unkeyed = present.filter((node) => !keyOf(node)).values();
  const wanted = children.map((child) => {
    const key = keyOf(child), match = key ? keyed.get(key) : unkeyed.next().value;
    keyed.delete(key);
    if (match?.nodeName !== child.nodeName) return child;
    update(match, child);
    return match;
  });
  const kept = new Set(wanted);
  for (const node of present) if (!kept.has(node)) node.remove();
  let place = parent.firstChild;
  for (const node of wanted) {
    if (node === place) place = node.nextSibling;
    else parent.insertBefore(node, place);
  }
}

/** @type {(node: Node, model: Node) => void} */
function update(node, model) {
  if (node instanceof Text && model instanceof Text) updateText(node, model.data);
  if (!(node instanceof Element && model instanceof Element)) return;
  for (const name of node.getAttributeNames()) if (!model.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  for (const handler of ["onclick", "onsubmit", "onkeydown"]) Reflect.set(node, handler, Reflect.get(model, handler));
  if (node instanceof HTMLInputElement && model instanceof HTMLInputElement) node.checked = model.checked;
  patch(node, [...model.childNodes]);
}

/**
 * Replaces only what differs, which leaves a selection in the rest.
 * @type {(node: Text, text: string) => void}
 */
function updateText(node, text) {
  const old = node.data;
  if (old === text) return;
  let start = 0, end = 0;
  while (start < old.length && old[start] === text[start]) start++;
  while (start + end < Math.min(old.length, text.length) && old.at(-1 - end) === text.at(-1 - end)) end++;
  node.replaceData(start, old.length - start - end, text.slice(start, text.length - end));
}
