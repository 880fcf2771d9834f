// What the latest tasks have done so far, put together from their events.

/** @import { ServerEvent, ToolCall } from "../types.js" */

/**
 * @typedef {object} Activity
 * @property {(string | ToolCall)[]} parts The model's text and its tool calls, in order.
 * @property {boolean} isWhole Whether `parts` has everything since the task began.
 * @property {string[]} log In chunks, so that more output redraws only the last one.
 */

const MAX_TASKS = 100;
const MAX_CHUNKS = 150;
const CHUNK_LENGTH = 4000;

/** @type {Map<string, Activity>} */
const activities = new Map();

/** @param {string} task @returns {Activity} */
export const activityOf = (task) => activities.get(task) ?? { parts: [], isWhole: false, log: [] };

export const forgetActivity = () => activities.clear();

/** @param {ServerEvent} event */
export function record(event) {
  if (event.event === "gap") {
    for (const activity of activities.values()) activity.isWhole = false;
  }
  if (!event.task) return;
  const activity = activityOf(event.task);
  // A map keeps the order of insertion, so the task that was quiet for longest is dropped first.
  activities.delete(event.task);
  activities.set(event.task, activity);
  if (activities.size > MAX_TASKS) activities.delete(activities.keys().next().value ?? "");
  addPart(activity, event);
  addToLog(activity.log, event);
}

/** @param {Activity} activity @param {ServerEvent} event */
function addPart(activity, { event, status, text = "", name = "a tool", ...call }) {
  const { parts } = activity;
  if (event === "task" && status === "running") {
    Object.assign(activity, { parts: [], isWhole: true });
  } else if (event === "text") {
    parts.push(typeof parts.at(-1) === "string" ? parts.pop() + text : text);
  } else if (event === "tool_started") {
    parts.push({ name, arguments: call.arguments });
  } else if (event === "tool_finished") {
    // This event has no id, and several calls of one tool may run at once.
    const open = parts
      .filter((part) => typeof part !== "string")
      .filter((part) => part.name === name && part.result === undefined);
    const given = JSON.stringify(call.arguments);
    const started = open.find((part) => JSON.stringify(part.arguments) === given) ?? open[0];
    if (started) Object.assign(started, { result: call.result, failed: call.failed });
    else activity.isWhole = false;
  }
}

/** @param {string[]} log @param {ServerEvent} event */
function addToLog(log, event) {
  const note = noteOf(event);
  const newline = log.at(-1)?.endsWith("\n") === false ? "\n" : "";
  const text = event.event === "script_output" ? event.text : note && `${newline}${note}\n`;
  if (!text) return;
  const hasRoom = (log.at(-1)?.length ?? CHUNK_LENGTH) < CHUNK_LENGTH;
  log.push(hasRoom ? log.pop() + text : text);
  if (log.length > MAX_CHUNKS) log.splice(0, MAX_CHUNKS / 3, "(Earlier output is left out.)\n");
}

/** @param {ServerEvent} event */
function noteOf({ event, skill, name, step, reason, message, node, text = "" }) {
  const isRoutine = /^(passed|attempt \d+ ended)/.test(text);
  return {
    skill_activated: `skill: ${skill}`,
    skill_called: `delegated to: ${skill}`,
    tool_started: `tool: ${name}`,
    preparing: step,
    script_stopped: `stopped: ${reason}`,
    retrying: `trying again: ${reason}`,
    warning: `warning: ${message}`,
    approval_asked: "waiting for approval",
    plan: node && !isRoutine ? `${node}: ${text}` : "",
  }[event];
}
