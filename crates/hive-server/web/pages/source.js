// One of a skill's files, with the line of a finding marked.

import { action } from "../core/actions.js";
import { link } from "../core/address.js";
import { filePath, skillPath } from "../core/api.js";
import { html, nothing } from "../core/lit.js";
import { opened } from "../parts/browser.js";
import { download, loadText } from "../parts/files.js";
import { quiet } from "../parts/widgets.js";

const MAX_BYTES = 2 << 20;

/** @param {string} skill @param {string} path @param {number} line from 1, or 0 for none */
export function sourcePage(skill, path, line) {
  const source = filePath(skillPath(skill), path);
  return opened(loadText(source, MAX_BYTES), ({ content, isCut }) => {
    const lines = content?.replace(/\r?\n$/, "").split(/\r?\n/);
    const isMarked = lines?.[line - 1] !== undefined;
    return html`<h1 tabindex="-1" ?data-focus=${!isMarked}>
        <a href=${link("skills", skill)}>${skill}</a> / ${path}
      </h1>
      ${lines ? listing(lines, isMarked ? line : 0) : quiet("This file is not text.")}
      ${isCut ? quiet("This is its start. Download it for the rest.") : nothing}
      <button class="plain" @click=${action(() => download(source, path))}>Download</button>`;
  });
}

/**
 * A few large text nodes stay fast where an element for each line would not.
 * @param {string[]} lines
 * @param {number} marked
 */
function listing(lines, marked) {
  const before = lines.slice(0, Math.max(marked - 1, 0)).map((line) => `${line}\n`);
  const mark = html`<mark tabindex="-1" data-focus>${lines[marked - 1] || " "}</mark>`;
  return html`<div class="source">
    <pre class="quiet" aria-hidden="true">${lines.map((_, index) => index + 1).join("\n")}</pre>
    <pre>${before.join("")}${marked ? mark : nothing}${lines.slice(marked).join("\n")}</pre>
  </div>`;
}
