// The only way in which data reaches the page: as text nodes and attribute values.

/** @typedef {Node | string | false | undefined | {length: number, [index: number]: Child}} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

const svgTags = new Set(["svg", "path"]);

/**
 * Spells out the characters that are invisible or reorder text, with which one name could pose as another.
 * @param {string} text
 */
export const visible = (text) => text.replace(/[\p{Cc}\p{Cf}]/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);

/**
 * Makes an element.
 * @param {string} selector a tag and any classes, such as "p.muted"
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag = "", ...classes] = selector.split(".");
  const made = svgTags.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  made.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) setAttribute(made, name, value === true ? "" : String(value));
  }
  made.append(...nodesOf(children));
  return made;
}

/**
 * Gives an element new children. Those that are there are changed in place, so that focus, scrolling and
 * selected text outlive a refresh.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function render(parent, ...children) {
  const wanted = nodesOf(children);
  for (const [i, fresh] of wanted.entries()) {
    const old = parent.childNodes[i];
    if (!old) parent.append(fresh);
    else if (old.isEqualNode(fresh)) continue;
    else if (old instanceof Element && fresh instanceof Element && old.tagName === fresh.tagName) morph(old, fresh);
    else old.replaceWith(fresh);
  }
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/** @param {Element} old @param {Element} fresh */
function morph(old, fresh) {
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  render(old, [...fresh.childNodes]);
}

/** @param {Element} target @param {string} name @param {string} value */
function setAttribute(target, name, value) {
  // The Content-Security-Policy allows styles through the object model, but not as an attribute.
  if (name === "style" && target instanceof HTMLElement) target.style.cssText = value;
  else target.setAttribute(name, value);
}

/** @param {Child} child @returns {Node[]} */
function nodesOf(child) {
  if (typeof child === "string") return [document.createTextNode(visible(child))];
  if (child instanceof Node) return [child];
  return child ? Array.from(child).flatMap(nodesOf) : [];
}

/** @param {string} id of an element in index.html */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id of an input or a select in index.html */
export const fieldById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * Makes a bar. It only repeats a figure that is beside it, so screen readers pass over it.
 * @param {number} fill from 0 to 1
 * @param {number} [mark] where to put a tick
 */
export function meter(fill, mark) {
  const at = (/** @type {number} */ fraction) => ({ style: `--at: ${Math.min(fraction || 0, 1).toFixed(3)}` });
  return h("span.meter", { "aria-hidden": "true" }, h("i", at(fill)), mark !== undefined && h("b", at(mark)));
}

/** @param {string} title @param {string} text */
export const empty = (title, text) => h("div.empty", {}, h("strong", {}, title), h("p", {}, text));
