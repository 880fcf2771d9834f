// One request of a conversation, and its answer.

/** @import { Routing, Task } from "../types.js" */

import { can } from "../core/account.js";
import { action } from "../core/actions.js";
import { link } from "../core/address.js";
import { filePath, post, taskPath } from "../core/api.js";
import { refocus } from "../core/draw.js";
import { html, nothing } from "../core/lit.js";
import { approvalCards } from "../parts/approvals.js";
import { IMAGE, image } from "../parts/files.js";
import { facts, log, statusOf, taskFiles, transcript } from "../parts/task.js";
import { badge, code, failure, warnings } from "../parts/widgets.js";
import { conversation, route } from "./conversation.js";
import { attach, chooseIntent, draft, pickFiles, write } from "./draft.js";

/** Such a hint is for the command line. Here there are buttons in its place. */
const FLAG = /--(file|param|intent)\b/;

/** @param {Task} task @param {boolean} isLast */
export function turn(task, isLast) {
  const sent = conversation.sent.get(task.id);
  const message = sent?.message ?? (task.message || task.title);
  const { error } = task;
  const hint = FLAG.test(error?.hint ?? "") ? null : error?.hint;
  const needsHelp = isLast && task.status === "failed" && !sent?.params && can("run");
  const isLost = task.status === "failed" || task.status === "interrupted";
  return html`<article class="turn" tabindex="-1" data-region>
    <div class="request">
      <p class="prose">${message}</p>
      ${sent?.params ? code(JSON.stringify(sent.params)) : nothing}
      ${sent?.files.map((name) => attachment(task, name))}
    </div>
    <div class="reply" aria-live="polite" aria-busy=${task.status === "running"}>
      ${transcript(task)}
      ${error ? failure({ ...error, hint }) : nothing} ${warnings(task.warnings)}
    </div>
    ${task.status === "running" ? approvalCards(task.id) : nothing}
    ${isLast && isLost && can("run") ? again(task, message) : nothing}
    ${needsHelp ? remedies(task, message) : nothing}
    ${taskFiles(task)} ${log(task, false)}
    <p class="facts quiet">
      ${badge(statusOf(task))} ${facts(task)} <a href=${link("tasks", task.id)}>See its task</a>
    </p>
  </article>`;
}

/**
 * An image is read from the work folder, which is sure to have it once there is a result.
 * @param {Task} task
 * @param {string} name
 */
function attachment({ id, result }, name) {
  if (!result || !IMAGE.test(name)) return html`<span class="chip">${name}</span>`;
  return html`<div class="preview">${image(filePath(taskPath(id), name), name)}</div>`;
}

/** Puts a turn that did not work back in the composer. @param {Task} task @param {string} message */
function again({ id, result }, message) {
  const { attached = [], form = null } = conversation.sent.get(id) ?? {};
  const restore = () => {
    attach(attached);
    draft.form = form;
    if (!form && !draft.text) write(message);
    refocus();
  };
  return html`<p class="row quiet">
    ${result ? nothing : "Later turns will not know of this one."}
    <button @click=${action(restore)}>Edit and send again</button>
  </p>`;
}

/** Ways on from a message that failed. @param {Task} task @param {string} message */
function remedies({ error, result }, message) {
  const said = error ? `${error.message} ${error.hint}` : (result?.text ?? "");
  const attachFile = async () => {
    attach(await pickFiles({ multiple: true }));
    if (!draft.text) write(message);
    refocus();
  };
  const openForm = async () => {
    /** @type {Pick<Routing, "activated">} */
    const { activated } = result?.activated?.length ? result : await post("route", { message });
    chooseIntent(activated[0] ?? "", said.match(/intent `([^`]+)`/)?.[1] ?? "");
    refocus();
  };
  /** @param {string} label @param {() => unknown} work */
  const button = (label, work) => html`<button @click=${action(work)}>${label}</button>`;
  return html`<div class="row">
    ${said.includes("--file") ? button("Attach a file", attachFile) : nothing}
    ${FLAG.test(said) ? button("Fill in its form", openForm) : nothing}
    ${button("See how it was routed", () => route(message))}
  </div>`;
}
