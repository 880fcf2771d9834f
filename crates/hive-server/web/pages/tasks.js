// Runs and plans, as they happen.

/** @import { Loaded } from "../core/load.js" */
/** @import { Report, Task } from "../types.js" */

import { can } from "../core/account.js";
import { action } from "../core/actions.js";
import { address, link } from "../core/address.js";
import { post, request, taskPath } from "../core/api.js";
import { html, keyed, nothing } from "../core/lit.js";
import { invalidate, load } from "../core/load.js";
import { approvalCards } from "../parts/approvals.js";
import { browser, opened, PAGE_SIZE } from "../parts/browser.js";
import { reportView } from "../parts/report.js";
import { facts, loadTask, log, statusOf, taskFiles, transcript } from "../parts/task.js";
import { badge, failure, warnings } from "../parts/widgets.js";

const search = { query: "", offset: 0 };

export function tasksPage() {
  const { id } = address();
  const query = encodeURIComponent(search.query.trim());
  /** @type {Loaded<{ tasks: Task[], total: number }>} */
  const found = load(`tasks?limit=${PAGE_SIZE}&offset=${search.offset}&q=${query}`, {
    slot: "tasks",
    changedBy: ({ event }) => event === "task",
  });
  /** @param {Task} task */
  const item = (task) => ({
    href: link("tasks", task.id),
    isOpen: task.id === id,
    head: html`${badge(statusOf(task))} ${task.title}`,
    detail: origin(task),
  });
  return browser({
    page: "tasks",
    search,
    found,
    list: ({ tasks, total }) => ({ items: tasks.map(item), total }),
    detail: id ? keyed(id, opened(loadTask(id), detail)) : null,
    help: "Pick a task to watch it.",
  });
}

/** @param {Task} task */
const origin = ({ kind, created }) => `${kind} · ${new Date(created).toLocaleString()}`;

/** The buttons come before everything that grows, so that they never move. @param {Task} task */
function detail(task) {
  const report = task.kind === "plan" ? loadReport(task.id) : undefined;
  return html`<h1 tabindex="-1" data-focus>${task.title} ${badge(statusOf(task))}</h1>
    <div class="row">
      ${can("run") ? buttons(task, report) : nothing}
      <p class="facts quiet"><span>${origin(task)}</span>${facts(task)}</p>
      ${can("run") && task.status !== "running" ? deleteButton(task) : nothing}
    </div>
    ${approvalCards(task.id)}
    ${task.error ? failure(task.error) : nothing} ${warnings(task.warnings)}
    ${task.kind === "plan" ? nothing : transcript(task)}
    ${report ? reportView(task, report) : nothing}
    ${taskFiles(task)} ${log(task, true)}`;
}

/** A plan has no report until it has begun. @param {string} id @returns {Report | undefined} */
const loadReport = (id) =>
  load(`${taskPath(id)}/report`, {
    changedBy: ({ event, task }) => task === id && (event === "plan" || event === "task"),
  }).value;

/** @param {Task} task @param {Report} [report] */
function buttons(task, report) {
  const path = taskPath(task.id);
  if (task.status === "running") {
    return html`<button @click=${action(() => post(`${path}/cancel`, {}))}>Cancel</button>`;
  }
  if (task.kind === "run") {
    return html`<a class="button" href=${link("try", task.id)}>Continue in Try</a>`;
  }
  return report && task.status !== "succeeded" ? resumeButton(path, report) : nothing;
}

/** @param {Task} task */
function deleteButton({ id }) {
  const remove = async () => {
    if (!confirm("Delete this task?")) return;
    await request(taskPath(id), { method: "DELETE" });
    location.hash = "#tasks";
    invalidate();
  };
  return html`<button class="plain end" @click=${action(remove)}>Delete</button>`;
}

/** @param {string} path @param {Report} report */
function resumeButton(path, { escalations }) {
  const held = escalations.filter((escalation) => escalation.needs_approval);
  const approve = [...new Set(held.map((escalation) => escalation.node))];
  if (approve.length > 0 && !can("admin")) return nothing;
  const resume = action(() => post(`${path}/resume`, { approve, background: true }));
  const label = approve.length > 0 ? `Run ${approve.join(", ")} again` : "Resume";
  return html`<button @click=${resume}>${label}</button>`;
}
