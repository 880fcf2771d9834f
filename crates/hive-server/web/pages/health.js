// How the workspace is doing.

/** @import { Loaded } from "../core/load.js" */
/** @import { DayOfUsage, ServerEvent, Status } from "../types.js" */

import { html, nothing } from "../core/lit.js";
import { load } from "../core/load.js";
import { badge, failure, figures, shown, table } from "../parts/widgets.js";

const DAYS = 14;

/** @param {ServerEvent} event */
const changedBy = ({ event }) => event === "task";

export function healthPage() {
  /** @type {Loaded<{ days: DayOfUsage[] }>} */
  const usage = load("usage", { changedBy });
  const days = (usage.value?.days ?? [])
    .slice(0, DAYS)
    .map((day) => [day.day, day.tasks, day.prompt_tokens, day.completion_tokens]);
  return html`<section class="card">
    <h1 tabindex="-1" data-focus>Health</h1>
    ${shown(load("status", { changedBy }), statusView)}
    ${table("Usage", ["Day", "Tasks", "Tokens sent", "Tokens written"], days)}
  </section>`;
}

/** @param {Status} status */
function statusView({ skills, running, models, disk, store, standings, plans }) {
  return [
    disk === "full" ? failure({ message: "the server's disk is full" }) : nothing,
    store === "down" ? failure({ message: "the registry's store cannot be reached" }) : nothing,
    figures({ skills, "tasks running": running, models: models.length }),
    table(
      "Skills in use",
      ["Skill", "Loans now", "Calls", "Recent success"],
      standings.map(standing),
    ),
    table(
      "Recent plans",
      ["Status", "Runs"],
      Object.entries(plans.runs).map(([status, count]) => [badge(status), count]),
    ),
    table(
      "Their repairs",
      ["Action", "Tried", "Stood"],
      Object.entries(plans.repairs).map(([action, { tried, stood }]) => [action, tried, stood]),
    ),
  ];
}

/** @param {Status["standings"][number]} standing */
function standing({ skill, loans, calls, health, retired }) {
  const share = health === null ? "" : `${Math.round(100 * health)}%`;
  return [skill, loans, calls, retired ? html`${badge("failed", "retired")} ${retired}` : share];
}
