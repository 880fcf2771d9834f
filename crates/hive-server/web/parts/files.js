// A task's files, shown in place. Scripts wrote them, so none may become a page of this origin.

/** @import { Loaded } from "../core/load.js" */

import { action, typed } from "../core/actions.js";
import { filePath, request } from "../core/api.js";
import { redraw } from "../core/draw.js";
import { html, live, nothing, repeat } from "../core/lit.js";
import { load } from "../core/load.js";
import { block, quiet, shown } from "./widgets.js";

export const IMAGE = /\.(png|jpe?g|gif|webp|avif|svg)$/i;
const FIRST_FILES = 12;
const MAX_PREVIEW_BYTES = 100_000;

/** @typedef {{ filter: string, limit: number, toggled: Set<string> }} Choices */
/** What the reader has chosen, for each task. @type {Map<string, Choices>} */
const choices = new Map();

/** @param {string} owner the task's path @param {string[]} paths */
export function files(owner, paths) {
  if (paths.length === 0) return nothing;
  const chosen = choices.get(owner) ?? { filter: "", limit: FIRST_FILES, toggled: new Set() };
  choices.set(owner, chosen);
  const matching = paths.filter((path) => path.toLowerCase().includes(chosen.filter.toLowerCase()));
  const step = Math.min(matching.length - chosen.limit, 500);
  const images = paths.filter((path) => IMAGE.test(path)).slice(0, FIRST_FILES);
  /** @param {Event} event */
  const onFilter = (event) => {
    chosen.filter = typed(event);
    redraw();
  };
  const filter = html`<input type="search" aria-label="Find a file" placeholder="Find a file"
    .value=${live(chosen.filter)} @input=${onFilter} />`;
  const more = html`<button @click=${action(() => (chosen.limit += step))}>Show ${step} more</button>`;
  return html`<div class="files" tabindex="-1" data-region>
    <h3>${paths.length === 1 ? "1 file" : `${paths.length} files`}</h3>
    ${paths.length > FIRST_FILES ? filter : nothing}
    <ul>
      ${repeat(
        matching.slice(0, chosen.limit),
        (path) => path,
        (path) => file(owner, path, chosen.toggled, images.includes(path)),
      )}
    </ul>
    ${step > 0 ? more : nothing} ${matching.length === 0 ? quiet("Nothing matches.") : nothing}
  </div>`;
}

/**
 * @param {string} owner
 * @param {string} path
 * @param {Set<string>} toggled
 * @param {boolean} startsOpen
 */
function file(owner, path, toggled, startsOpen) {
  const source = filePath(owner, path);
  const isOpen = startsOpen !== toggled.has(path);
  const toggle = action(() => toggled.delete(path) || toggled.add(path));
  const preview = IMAGE.test(path) ? image : text;
  return html`<li>
    <button class="name" aria-expanded=${isOpen} @click=${toggle}>${path}</button>
    <button class="plain" aria-label="Download ${path}"
      @click=${action(() => download(source, path))}>Download</button>
    ${isOpen ? html`<div class="preview">${preview(source, path)}</div>` : nothing}
  </li>`;
}

/** @param {string} source @param {string} path */
export function image(source, path) {
  const isSvg = /\.svg$/i.test(path);
  /** A browser finds a bitmap's true format by itself. @param {Response} response */
  const read = async (response) =>
    blobUrl(await response.blob(), isSvg ? "image/svg+xml" : "image/png");
  return shown(load(source, { read, release: URL.revokeObjectURL }), (url) => {
    const onLoad = () => {
      // An SVG's scripts do not run in `img`, but "Open image in new tab" would make a page of it.
      if (isSvg) URL.revokeObjectURL(url);
      redraw();
    };
    return html`<img src=${url} alt=${path} @load=${onLoad} @error=${onLoad} />`;
  });
}

/** @param {string} source */
function text(source) {
  return shown(loadText(source, MAX_PREVIEW_BYTES), ({ content, isCut }) => {
    if (content === null) return quiet("This file is not text. Download it to open it.");
    return [
      block(content),
      isCut ? quiet("This is its start. Download it for the rest.") : nothing,
    ];
  });
}

/**
 * Reads no more than the start of a large file. `content` is null if it is binary.
 * @param {string} source
 * @param {number} maxBytes
 * @returns {Loaded<{ content: string | null, isCut: boolean }>}
 */
export function loadText(source, maxBytes) {
  /** @param {Response} response */
  const read = async (response) => {
    const reader = response.body?.getReader();
    const chunks = [];
    let size = 0;
    while (reader && size <= maxBytes) {
      const { value } = await reader.read();
      if (!value) break;
      chunks.push(value);
      size += value.length;
    }
    await reader?.cancel();
    const content = await new Blob(chunks).slice(0, maxBytes).text();
    return { content: content.includes("\0") ? null : content, isCut: size > maxBytes };
  };
  return load(source, { read });
}

/** @param {string} source @param {string} path */
export async function download(source, path) {
  const href = blobUrl(await (await request(source)).blob(), "application/octet-stream");
  Object.assign(document.createElement("a"), { href, download: path.split("/").pop() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The type is never the file's own, which may be HTML. @param {Blob} blob @param {string} type */
const blobUrl = (blob, type) => URL.createObjectURL(new Blob([blob], { type }));
