// Approvals and health.

import { api, send } from "./api.js";
import { badge, coalesced, el, figures, fill, quiet, table } from "./dom.js";

/** @returns {import("./app.js").Page} */
export function approvals() {
  const root = el("div", { "aria-live": "polite" });
  const card = ({ id, task, skill, command, stdin, level, grants }) => {
    // The second click of a double-click is not a decision, whichever card is under it by then.
    const answer = (event, approve) => event.detail < 2 && send(`approvals/${id}`, { approve });
    const button = (name, label, approve) => el(name, { "data-key": id + label, onclick: (event) => answer(event, approve) }, label);
    return el(
      "section.card",
      {},
      el("h2", {}, `${skill} wants to run a script `, badge("level", level)),
      // As JSON, an argument cannot pass for a part of the question.
      el("pre", {}, JSON.stringify(command), stdin && `\nwith the input ${JSON.stringify(stdin)}`),
      el("p", {}, grants.length ? `It may ${grants.join("; ")}.` : "It may use only its skill and its work folder."),
      button("button.main", "Approve", true),
      button("button", "Refuse", false),
      task && el("a", { href: `#tasks/${task}` }, "See its task"),
    );
  };
  const show = coalesced(async () => {
    const waiting = (await api("approvals")).approvals;
    fill(root, waiting.map(card), waiting.length === 0 && el("div.card", {}, quiet("Nothing is waiting for approval.")));
  });
  return { root, show, hear: ({ event }) => event.startsWith("approval") && show() };
}

/** @returns {import("./app.js").Page} */
export function health() {
  const root = el("div.card");
  const show = coalesced(async () => {
    const [{ skills, running, models, standings, plans }, { days }] = await Promise.all([api("status"), api("usage")]);
    const share = (it) => (it.retired ? badge("failed", `retired: ${it.retired}`) : it.health === null ? "" : `${Math.round(100 * it.health)}%`);
    fill(
      root,
      el("h1", {}, "Health"),
      figures({ skills, "tasks running": running, models: models.length }),
      table("Skills in use", ["Skill", "Loans now", "Calls", "Recent success"], standings.map((it) => [it.skill, it.loans, it.calls, share(it)])),
      table("Recent plans", ["Status", "Runs"], Object.entries(plans.runs).map(([status, count]) => [badge(status), count])),
      table("Their repairs", ["Action", "Tried", "Stood"], Object.entries(plans.repairs).map(([action, it]) => [action, it.tried, it.stood])),
      table("Usage", ["Day", "Tasks", "Tokens sent", "Tokens written"], days.slice(0, 14).map((it) => [it.day, it.tasks, it.prompt_tokens, it.completion_tokens])),
    );
  });
  return { root, show, hear: ({ event }) => event === "task" && show() };
}
