// Where a message, a plan or an intent's parameters are written.

/** @import { Task } from "../types.js" */

import { can } from "../core/account.js";
import { action, typed } from "../core/actions.js";
import { post, taskPath } from "../core/api.js";
import { refocus } from "../core/draw.js";
import { html, live, nothing } from "../core/lit.js";
import { failure } from "../parts/widgets.js";
import { conversation, route, sendIntent, sendText } from "./conversation.js";
import { attach, chooseIntent, draft, holdsPlan, openPlan, pickFiles, write } from "./draft.js";
import { intentForm } from "./intent-form.js";

/** @param {Task[]} turns */
export function composer(turns) {
  const running = turns.find((task) => task.status === "running");
  const form = draft.form && can("run") ? intentForm(draft.form, fileNames(turns)) : null;
  const isBlocked = draft.isSending || (!!running && !holdsPlan());
  /** @param {SubmitEvent} event */
  const onSubmit = (event) => {
    event.preventDefault();
    if (!can("run")) route(draft.text);
    else if (!isBlocked) form ? sendIntent(form.read) : sendText();
  };
  const buttons = can("run")
    ? runnerButtons(running, isBlocked)
    : html`<button class="main end">Route</button>`;
  return html`<form class="card composer" tabindex="-1" data-region
    @submit=${onSubmit} @keydown=${submitOnEnter}>
    ${draft.error ? failure(draft.error) : nothing}
    ${form ? form.view : messageBox()}
    ${holdsPlan() && can("run") ? planNote() : nothing}
    <div>${draft.files.map(attachment)}</div>
    <div class="row">${buttons}</div>
  </form>`;
}

/** The files that the work folder is known to have. @param {Task[]} turns */
function fileNames(turns) {
  const earlier = turns.flatMap(({ id, result }) => [
    ...(conversation.sent.get(id)?.files ?? []),
    ...(result?.files ?? []).filter((path) => path !== null),
  ]);
  return [...new Set([...draft.files.map((file) => file.name), ...earlier])];
}

function messageBox() {
  /** @param {ClipboardEvent} event */
  const onPaste = ({ clipboardData }) => {
    // A spreadsheet's cells come as text and as a picture, and the text is what was meant.
    if (clipboardData && !clipboardData.getData("text") && can("run")) {
      attach([...clipboardData.files]);
    }
  };
  return html`<textarea aria-label="Message" rows="2" class=${holdsPlan() ? "plan" : ""} data-focus
    placeholder=${can("run") ? "Write a message, or paste a plan" : "Write a message"}
    .value=${live(draft.text)} @paste=${onPaste}
    @input=${(/** @type {Event} */ event) => write(typed(event))}></textarea>`;
}

/** @param {KeyboardEvent} event */
function submitOnEnter(event) {
  const { key, shiftKey, isComposing, target } = event;
  // Enter also confirms a word in a Chinese input method, which must not send the message.
  if (key !== "Enter" || shiftKey || isComposing || !(target instanceof HTMLTextAreaElement))
    return;
  event.preventDefault();
  if (!event.repeat) target.form?.requestSubmit();
}

function planNote() {
  const asMessage = () => {
    draft.isPlan = false;
    refocus();
  };
  return html`<p class="quiet">
    This will run as a plan, and its report will open.
    <button type="button" class="plain" @click=${action(asMessage)}>Treat it as a message</button>
  </p>`;
}

/** @param {File} file */
function attachment(file) {
  const remove = () => {
    draft.files = draft.files.filter((other) => other !== file);
  };
  return html`<span class="chip">${file.name}<button type="button" class="plain"
    aria-label="Remove ${file.name}" @click=${action(remove)}>×</button></span>`;
}

/** @param {Task | undefined} running @param {boolean} isBlocked */
function runnerButtons(running, isBlocked) {
  /** @param {string} label @param {() => unknown} work @param {string} [style] */
  const button = (label, work, style = "") =>
    html`<button type="button" class=${style} @click=${action(work)}>${label}</button>`;
  const attachFiles = async () => {
    attach(await pickFiles({ multiple: true }));
    refocus();
  };
  const toggleForm = () => {
    if (draft.form) draft.form = null;
    else chooseIntent("", "");
    refocus();
  };
  const label = draft.form ? "Run" : holdsPlan() ? "Run plan" : "Send";
  const isMessage = label === "Send";
  return html`${button("Attach", attachFiles, "plain")}
    ${button(draft.form ? "Close the form" : "Intent", toggleForm, "plain")}
    ${button("Open a plan", openPlan, "plain")}
    <span class="row end">
      ${running ? button("Cancel", () => post(`${taskPath(running.id)}/cancel`, {}).then(refocus)) : nothing}
      ${isMessage && !running ? button("Route", () => route(draft.text)) : nothing}
      <button class="main" aria-disabled=${isBlocked}>${label}</button>
    </span>`;
}
