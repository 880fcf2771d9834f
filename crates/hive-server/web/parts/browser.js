// A list with a search and pages, beside the item that is open.

/** @import { Loaded } from "../core/load.js" */

import { typed } from "../core/actions.js";
import { redraw } from "../core/draw.js";
import { html, live, nothing, repeat } from "../core/lit.js";
import { quiet, shown } from "./widgets.js";

export const PAGE_SIZE = 50;

/** @typedef {{ query: string, offset: number }} Search */
/** @typedef {{ href: string, isOpen: boolean, head: unknown, detail: string }} Item */

/**
 * @template T
 * @param {object} options
 * @param {string} options.page Its address, and the plural of what it lists.
 * @param {Search} options.search
 * @param {Loaded<T>} options.found
 * @param {(found: T) => { items: Item[], total: number }} options.list
 * @param {unknown} options.detail The open item's view, or `null`.
 * @param {string} options.help What stands in its place.
 */
export function browser({ page, search, found, list, detail, help }) {
  /** @param {Event} event */
  const onInput = (event) => {
    Object.assign(search, { query: typed(event), offset: 0 });
    redraw();
  };
  const results = shown(found, (value) => {
    const { items, total } = list(value);
    const none = search.query ? "Nothing matches." : `There are no ${page} yet.`;
    return total === 0 ? quiet(none) : html`${links(items)}${pager(search, total)}`;
  });
  return html`<div class="split" ?data-open=${detail !== null}>
    <div class="index">
      <input type="search" aria-label="Search ${page}" placeholder="Search ${page}"
        .value=${live(search.query)} ?data-focus=${detail === null} @input=${onInput} />
      ${results}
    </div>
    <section class="card detail" aria-label="Details" tabindex="-1" data-region>
      ${detail ?? quiet(help)}
    </section>
    <a class="back" href="#${page}">← All ${page}</a>
  </div>`;
}

/** The list is one stop for Tab, and the arrow keys move in it. @param {Item[]} items */
function links(items) {
  const stop = items.find((item) => item.isOpen) ?? items[0];
  /** @param {Item} item */
  const line = (item) =>
    html`<a href=${item.href} tabindex=${item === stop ? 0 : -1}
      aria-current=${item.isOpen ? "true" : nothing}><p>${item.head}</p>${quiet(item.detail)}</a>`;
  return html`<div class="list" @keydown=${moveFocus}>
    ${repeat(items, (item) => item.href, line)}
  </div>`;
}

/** @param {KeyboardEvent} event */
function moveFocus(event) {
  const item = /** @type {Element} */ (event.target);
  const next = {
    ArrowDown: item.nextElementSibling,
    ArrowUp: item.previousElementSibling,
    Home: item.parentElement?.firstElementChild,
    End: item.parentElement?.lastElementChild,
  }[event.key];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}

/** @param {Search} search @param {number} total */
function pager(search, total) {
  if (total <= PAGE_SIZE && search.offset === 0) return nothing;
  /** @param {string} label @param {number} offset */
  const turn = (label, offset) => {
    const isPossible = offset >= 0 && offset < total;
    const onClick = () => {
      if (!isPossible) return;
      search.offset = offset;
      document.querySelector(".list")?.scrollTo(0, 0);
      redraw();
    };
    // A `disabled` button would lose the keyboard's focus on the last page.
    return html`<button aria-disabled=${!isPossible} @click=${onClick}>${label}</button>`;
  };
  const last = Math.min(search.offset + PAGE_SIZE, total);
  return html`<div class="pager">
    ${turn("Previous", search.offset - PAGE_SIZE)}
    <span class="quiet" role="status">${Math.min(search.offset + 1, last)}–${last} of ${total}</span>
    ${turn("Next", search.offset + PAGE_SIZE)}
  </div>`;
}

/**
 * An open item's view, which takes the keyboard's focus when it has loaded.
 * @template T
 * @param {Loaded<T>} loaded
 * @param {(value: T) => unknown} view
 */
export function opened(loaded, view) {
  const content = shown(loaded, view);
  return loaded.error ? html`<div tabindex="-1" data-focus>${content}</div>` : content;
}
