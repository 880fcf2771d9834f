// Builds elements. Text only ever becomes a text node, so nothing from a skill can be markup.

/** @typedef {Node | string | number | null | undefined | false | Child[]} Child */

const SVG = new Set(["svg", "g", "rect", "path", "text", "marker", "polygon", "title"]);

/** @param {string} name a tag, with any classes after dots @param {Record<string, any>} [attributes] @param {...Child} children @returns {any} */
export function el(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false) element.setAttribute(key, value);
  }
  return fill(element, children);
}

/** Replaces an element's content, and leaves the keyboard's focus where it was. @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement.getAttribute("data-key");
  element.replaceChildren(...children.flat(9).filter((it) => it || it === 0));
  if (focused) element.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus();
  return element;
}

/** @param {string} kind @param {string} [text] */
export const badge = (kind, text = kind) => el(`span.badge.${kind}`, {}, text);

/** @param {string} text */
export const quiet = (text) => el("p.quiet", {}, text);

/** @param {Record<string, string | number>} values */
export const figures = (values) =>
  el("div.figures", {}, Object.entries(values).map(([label, value]) => el("div", {}, el("b", {}, value.toLocaleString("en")), el("span.quiet", {}, label))));

/** Nothing, if there are no rows. @param {string} title @param {string[]} heads @param {Child[][]} rows */
export const table = (title, heads, rows) =>
  rows.length > 0 && [
    el("h3", {}, title),
    el("table", {}, el("tr", {}, heads.map((it) => el("th", {}, it))), rows.map((row) => el("tr", {}, row.map((it) => el("td", {}, it))))),
  ];

/** One line of a list. @param {string} href @param {boolean} isOpen @param {Child} head @param {string} detail */
export const item = (href, isOpen, head, detail) =>
  el("a", { href, "data-key": href, "aria-current": isOpen && "true" }, el("p", {}, head), quiet(detail));

/** Runs `work` one at a time, and once more if it was asked for meanwhile. @param {() => Promise<void>} work @returns {() => Promise<void>} */
export function coalesced(work) {
  let isBusy = false;
  let isAsked = false;
  return async () => {
    isAsked = true;
    if (isBusy) return;
    isBusy = true;
    try {
      while (isAsked) {
        isAsked = false;
        await work();
        await new Promise((done) => setTimeout(done, 200));
      }
    } finally {
      isBusy = false;
    }
  };
}
