// Small pieces that every page uses.

/** @import { Loaded } from "../core/load.js" */
/** @import { Reason } from "../types.js" */

import { html, nothing } from "../core/lit.js";

/** @param {string} kind @param {string} [text] */
export const badge = (kind, text = kind) =>
  html`<span class="badge" data-kind=${kind}>${text}</span>`;

/** @param {string} text */
export const quiet = (text) => html`<p class="quiet">${text}</p>`;

/** @param {unknown} text */
export const code = (text) => html`<code>${text}</code>`;

/** A string as it is, and anything else as JSON. @param {unknown} value */
export const block = (value) =>
  html`<pre>${typeof value === "string" ? value : JSON.stringify(value, null, 2)}</pre>`;

/** The server's messages have no capital and no full stop. @param {string} text */
export const sentence = (text) =>
  text
    .replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1))
    .replace(/[^.?!]$/, "$&.");

/** @param {Reason} reason */
export const failure = ({ message, hint }) =>
  html`<p class="notice error" role="alert">${sentence(message)} ${hint && sentence(hint)}</p>`;

/** @param {string[]} messages */
export const warnings = (messages) =>
  messages.map((message) => html`<p class="notice">${sentence(message)}</p>`);

/**
 * The value's view once there is a value, or else only the error.
 * @template T
 * @param {Loaded<T>} loaded
 * @param {(value: T) => unknown} view
 */
export function shown({ value, error }, view) {
  if (error) return failure(error);
  return value === undefined ? quiet("Loading…") : view(value);
}

/** @param {Record<string, string | number>} values */
export const figures = (values) =>
  html`<div class="figures">
    ${Object.entries(values).map(
      ([label, value]) =>
        html`<div><b>${value.toLocaleString("en")}</b> <span class="quiet">${label}</span></div>`,
    )}
  </div>`;

/**
 * Nothing, if there are no rows.
 * @param {string} title
 * @param {string[]} heads
 * @param {unknown[][]} rows
 */
export function table(title, heads, rows) {
  if (rows.length === 0) return nothing;
  const hasSentences = rows.flat().some((cell) => typeof cell === "string" && cell.length > 30);
  return html`<h3>${title}</h3>
    <div class="scrolls">
      <table aria-label=${title} class=${hasSentences ? "wordy" : ""}>
        <thead><tr>${heads.map((head) => html`<th>${head}</th>`)}</tr></thead>
        <tbody>
          ${rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`)}
        </tbody>
      </table>
    </div>`;
}
