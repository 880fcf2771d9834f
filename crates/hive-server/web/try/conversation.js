// A conversation is a chain of tasks, each naming the one before it. The address names the last.

/** @import { Loaded } from "../core/load.js" */
/** @import { Routing, Task } from "../types.js" */

import { link } from "../core/address.js";
import { post, taskPath, upload } from "../core/api.js";
import { redraw, refocus, scrollToEnd } from "../core/draw.js";
import { preload } from "../core/load.js";
import { loadTask } from "../parts/task.js";
import { draft, holdsPlan, write } from "./draft.js";

/** @typedef {{ intent: string, skills: string[], params: Record<string, unknown> }} IntentCall */
/**
 * @typedef {object} Sent
 * @property {string} message
 * @property {string[]} files
 * @property {Record<string, unknown>} [params]
 * @property {File[]} [attached] kept, with the form, for sending it again
 * @property {typeof draft.form} [form]
 */

export const conversation = {
  /** The id of its last task. */
  last: "",
  /** The answer to Route, which is no part of what the model is told. @type {Routing | null} */
  routing: null,
  /** What this tab sent for each task, whose record keeps less. @type {Map<string, Sent>} */
  sent: new Map(),
};

export const conversationLink = () => (conversation.last ? link("try", conversation.last) : "#try");

/** The oldest first. `earlier` is a turn that is still loading, or is gone. */
export function loadTurns() {
  /** @type {Task[]} */
  const turns = [];
  /** @type {Loaded<Task> | null} */
  let earlier = conversation.last ? loadTask(conversation.last) : null;
  while (earlier?.value) {
    /** @type {Task} */
    const task = earlier.value;
    turns.unshift(task);
    earlier = task.previous ? loadTask(task.previous) : null;
  }
  return { turns, earlier };
}

export function startAnew() {
  conversation.routing = null;
  draft.error = null;
  location.hash = "#try";
  refocus();
}

/** Sends the draft as a message, or runs it as a plan. */
export function sendText() {
  const { text } = draft;
  if (!text.trim() && draft.files.length === 0) return;
  return submit(async () => {
    if (!text.trim()) throw new Error("write what to do with the files");
    if (holdsPlan()) location.hash = link("tasks", (await start({ plan: text })).id);
    else await addTurn({ message: text }, { message: text });
    // More may have been typed while the files went up.
    write(draft.text.startsWith(text) ? draft.text.slice(text.length) : draft.text);
  });
}

/** @param {() => IntentCall} readForm */
export function sendIntent(readForm) {
  return submit(async () => {
    const call = readForm();
    await addTurn(call, { message: call.intent, params: call.params });
    draft.form = null;
    refocus();
  });
}

/** @param {string} message */
export function route(message) {
  if (!message.trim()) return;
  return submit(async () => {
    const files = draft.files.map((file) => file.name);
    conversation.routing = await post("route", { message, files, include: ["reasons"] });
  });
}

/**
 * However it is pressed, and however often, one draft is one request.
 * @param {() => Promise<void>} work
 */
async function submit(work) {
  if (draft.isSending) return;
  Object.assign(draft, { isSending: true, error: null });
  redraw();
  try {
    await work();
    const thread = document.querySelector(".thread");
    if (thread) scrollToEnd(thread);
  } catch (error) {
    draft.error = /** @type {Error} */ (error);
  }
  draft.isSending = false;
  redraw();
}

/** @param {object} work @param {Omit<Sent, "files">} sent */
async function addTurn(work, sent) {
  const from = location.hash;
  const { files: attached, form } = draft;
  const files = attached.map((file) => file.name);
  const task = await start({ ...work, stream: true, previous: conversation.last || undefined });
  conversation.sent.set(task.id, { ...sent, files, attached, form });
  Object.assign(conversation, { last: task.id, routing: null });
  if (location.hash === from) history.replaceState(null, "", conversationLink());
}

/** Starts a task with the draft's files. @param {object} work */
async function start(work) {
  const attached = draft.files;
  const files = await Promise.all(attached.map(upload));
  /** @type {Task} */
  const task = await post("tasks", { ...work, files, background: true });
  draft.files = draft.files.filter((file) => !attached.includes(file));
  preload(taskPath(task.id), task);
  return task;
}
