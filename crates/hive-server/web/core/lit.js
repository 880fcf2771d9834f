// The one place that names the vendored library. It writes every value as text, never as markup.

export { keyed } from "../vendor/lit-html-3.3.3/directives/keyed.js";
export { live } from "../vendor/lit-html-3.3.3/directives/live.js";
export { repeat } from "../vendor/lit-html-3.3.3/directives/repeat.js";
export { html, nothing, render, svg } from "../vendor/lit-html-3.3.3/lit-html.js";
