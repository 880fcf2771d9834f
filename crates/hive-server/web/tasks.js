// Runs and plans, as they happen.

import { api, send } from "./api.js";
import { badge, coalesced, el, fill, item, quiet } from "./dom.js";
import { plan } from "./plan.js";

const [MAX_TASKS, MAX_LINES] = [200, 200];
/** @type {Map<string, string[]>} */
const logs = new Map();

/** Keeps the last lines of the latest tasks. @param {any} event */
export function remember(event) {
  const line = {
    skill_activated: () => `skill: ${event.skill}`,
    tool_started: () => `tool: ${event.name} ${JSON.stringify(event.arguments ?? "").slice(0, 200)}`,
    script_output: () => event.text?.trimEnd().slice(0, 2000),
    warning: () => `warning: ${event.message}`,
    approval_asked: () => "waiting for approval",
    plan: () => event.node && !/^(passed|attempt \d+ ended)/.test(event.text) && `${event.node}: ${event.text}`,
  }[event.event]?.();
  if (!line) return;
  logs.set(event.task, [...(logs.get(event.task) ?? []).slice(1 - MAX_LINES), line]);
  if (logs.size > MAX_TASKS) logs.delete(logs.keys().next().value);
}

/** @returns {import("./app.js").Page} */
export function tasks() {
  const [list, detail] = [el("div.list"), el("section.card")];
  let open = "";
  const showList = coalesced(async () => {
    const line = (it) => item(`#tasks/${it.id}`, it.id === open, [badge(it.status), it.title], `${it.kind} · ${new Date(it.created).toLocaleString()}`);
    const all = (await api("tasks")).tasks;
    fill(list, all.map(line), all.length === 0 && quiet("No task has run yet."));
  });
  const showDetail = coalesced(async () => {
    if (!open) return void fill(detail, quiet("Pick a task to watch it."));
    const task = await api(`tasks/${encodeURIComponent(open)}`);
    // A plan has no report until it has begun.
    const report = task.kind === "plan" && (await api(`tasks/${task.id}/report`).catch(() => null));
    fill(detail, describe(task, report));
  });
  return {
    root: el("div.split", {}, list, detail),
    hear(event) {
      if (event.event === "task") showList();
      if (event.task === open) showDetail();
    },
    async show(id) {
      open = id;
      await Promise.all([showList(), showDetail()]);
    },
  };
}

/** @param {any} task @param {any} report */
function describe({ id, title, status, result, error }, report) {
  const action = (label, path, body) => el("button", { "data-key": label, onclick: () => send(`tasks/${id}/${path}`, body) }, label);
  const approve = report ? report.escalations.filter((it) => it.needs_approval).map((it) => it.node) : [];
  const download = async (path) => {
    const href = URL.createObjectURL(await (await send(`tasks/${id}/file?path=${encodeURIComponent(path)}`)).blob());
    el("a", { href, download: path.split("/").pop() }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return [
    el("h1", {}, title, " ", badge(status)),
    status === "running" && action("Cancel", "cancel", {}),
    report && !["running", "succeeded"].includes(status) && action(approve.length ? `Run ${approve.join(", ")} again` : "Resume", "resume", { approve, background: true }),
    error && el("p", {}, error.message),
    result?.text && [el("h3", {}, "Answer"), el("pre", { tabindex: 0 }, result.text)],
    report && plan(report),
    result?.files.length > 0 && [el("h3", {}, "Files"), result.files.slice(0, 100).map((it) => el("button", { "data-key": it, onclick: () => download(it) }, it))],
    logs.has(id) && [el("h3", {}, "Events"), el("pre", { tabindex: 0, "data-key": "events" }, logs.get(id).join("\n"))],
  ];
}
