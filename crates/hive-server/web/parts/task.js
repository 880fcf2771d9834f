// What a task has done, for both its own page and a conversation.

/** @import { Loaded } from "../core/load.js" */
/** @import { Task, ToolCall } from "../types.js" */

import { activityOf } from "../core/activity.js";
import { link } from "../core/address.js";
import { taskPath } from "../core/api.js";
import { connection } from "../core/connection.js";
import { html, nothing } from "../core/lit.js";
import { load } from "../core/load.js";
import { files } from "./files.js";
import { badge, block } from "./widgets.js";

/** @param {string} id @returns {Loaded<Task>} */
export const loadTask = (id) =>
  load(taskPath(id), { changedBy: ({ event, task }) => event === "task" && task === id });

/** While the server is away, nobody knows whether a task still runs. @param {Task} task */
export const statusOf = ({ status }) =>
  status === "running" && connection.fault ? "unknown" : status;

/** Its text and tool calls as they come, and then its answer. @param {Task} task */
export function transcript(task) {
  const { parts, isWhole } = activityOf(task.id);
  const { result } = task;
  const steps = [...(isWhole || !result ? parts : (result.tool_calls ?? []))];
  // The result of a run that was cut off does not have what it had written.
  const isCutOff = task.status === "cancelled";
  const streamed = !isCutOff && typeof steps.at(-1) === "string" ? steps.pop() : "";
  const answer = result?.text || streamed;
  const isOutput = result?.mode === "direct" && result.tool_calls?.length;
  return html`
    ${steps.map((step) =>
      typeof step === "string" ? html`<p class="prose">${step}</p>` : toolCall(step, task),
    )}
    ${answer ? html`<div class="answer">${isOutput ? block(answer) : html`<p class="prose">${answer}</p>`}</div>` : nothing}`;
}

/** @param {ToolCall} call @param {Task} task */
function toolCall({ name, arguments: given, result, failed }, task) {
  const unended = task.status === "running" ? statusOf(task) : "stopped";
  const ended = failed ? "failed" : "done";
  return html`<details class="tool">
    <summary>
      <code>${name}</code> <span class="quiet">${JSON.stringify(given)?.slice(0, 200)}</span>
      ${badge(result === undefined ? unended : ended)}
    </summary>
    <h3>Arguments</h3>
    ${block(given)} ${result === undefined ? nothing : html`<h3>Result</h3>${block(result)}`}
  </details>`;
}

/** @param {Task} task */
export function taskFiles({ id, result }) {
  const paths = (result?.files ?? []).filter((path) => path !== null);
  return files(taskPath(id), paths);
}

/**
 * It follows new output until the reader scrolls back.
 * @param {Task} task
 * @param {boolean} startsOpen
 */
export function log(task, startsOpen) {
  const chunks = activityOf(task.id).log;
  if (chunks.length === 0) return nothing;
  const latest = task.status === "running" ? chunks.at(-1)?.trimEnd().split("\n").pop() : "";
  return html`<details class="log" ?open=${startsOpen}>
    <summary>Log <span class="quiet">${latest}</span></summary>
    <pre role="log" aria-label="Log" aria-live="off" tabindex="0" data-follow>${chunks}</pre>
  </details>`;
}

/** Its skills and what it cost. @param {Task} task */
export function facts({ result }) {
  const tokens = result?.usage?.total_tokens;
  return html`${result?.activated?.map((name) => html`<a href=${link("skills", name)}>${name}</a>`)}
  ${tokens ? html`<span>${tokens.toLocaleString("en")} tokens</span>` : nothing}`;
}
