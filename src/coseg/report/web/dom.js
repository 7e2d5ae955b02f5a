// Names reach a page as text nodes only, never as markup.

/** @typedef {Node | string | null | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "style">> & {style?: string}} properties
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(child => child !== null && child !== false));
  return element;
}

/** @param {string} id */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = id => /** @type {HTMLInputElement} */ (byId(id));

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/**
 * Gives `parent` these children, and leaves alone those that are in place.
 * @param {Element} parent @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, place) => {
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null);
  });
}

/** @type {WeakMap<Element, number>} */
const lengths = new WeakMap();

/**
 * Shows a page of `items` at a time, so that a large result opens as fast as a small one.
 * A list that is drawn anew keeps the length that the user gave it.
 * @template T
 * @param {HTMLElement} parent @param {T[]} items @param {number} size @param {(item: T) => Element} build
 * @param {number} least the number of items that must show
 */
export function paged(parent, items, size, build, least = 0) {
  const length = Math.max(lengths.get(parent) ?? size, size * Math.ceil(least / size));
  lengths.set(parent, length);
  const onclick = () => paged(parent, items, size, build, length + 1);
  const more = items.length > length ? [make("button", { onclick }, `${items.length - length} more`)] : [];
  arrange(parent, [...items.slice(0, length).map(build), ...more]);
  return parent;
}

/** Draws once before the next paint, however often it is asked to. @param {() => void} draw */
export function soon(draw) {
  let isAsked = false;
  return () => {
    if (!isAsked) requestAnimationFrame(() => ((isAsked = false), draw()));
    isAsked = true;
  };
}

/**
 * Makes each key's value once.
 * @template {object} Key
 * @template Value
 * @param {(key: Key) => Value} build
 * @returns {(key: Key) => Value}
 */
export function once(build) {
  const made = new WeakMap();
  return key => (made.has(key) ? made : made.set(key, build(key))).get(key);
}
