// A plan's report: its graph, causes, repairs and steps.

/** @import { Report, Step, Task } from "../types.js" */

import { action } from "../core/actions.js";
import { taskPath } from "../core/api.js";
import { html, nothing } from "../core/lit.js";
import { download } from "./files.js";
import { graph } from "./graph.js";
import { statusOf } from "./task.js";
import { badge, block, code, failure, quiet, table } from "./widgets.js";

const MAX_DRAWN_STEPS = 300;

/** @param {Task} task @param {Report} report */
export function reportView(task, report) {
  const { steps, repairs, error } = report;
  const repaired = new Set(repairs.filter((repair) => repair.stands).map((repair) => repair.node));
  /** @param {Step} step */
  const stateOf = ({ node, state }) => {
    // The journal cannot tell a step that is at work from one that was cut off, but the task can.
    if (state === "unconfirmed" && task.status === "running") return statusOf(task);
    return state === "done" && repaired.has(node) ? "repaired" : state;
  };
  const tooMany = quiet(`It has ${steps.length} steps, too many to draw.`);
  const source = `${taskPath(task.id)}/report?format=markdown`;
  return html`${error && !task.error ? failure({ message: error }) : nothing}
    <h3>Graph</h3>
    ${steps.length > MAX_DRAWN_STEPS ? tooMany : graph(steps, stateOf)}
    ${diagnosis(report)}
    <h3>Steps</h3>
    ${steps.map((step) => stepView(step, stateOf(step), report.outputs[step.node]))}
    <button class="plain" @click=${action(() => download(source, `report-${task.id}.md`))}>
      Download the report
    </button>`;
}

/** @param {Report} report */
function diagnosis({ escalations, root_causes, repairs }) {
  return [
    table(
      "Not repaired",
      ["Step", "Check", "Why"],
      escalations.map(({ node, check, reason }) => [node, code(check), reason]),
    ),
    table(
      "Root causes",
      ["Step", "Found by", "Evidence"],
      root_causes.map(({ node, check, detected_at, evidence }) => [
        node,
        html`${code(check)} at ${detected_at}`,
        code(evidence),
      ]),
    ),
    table(
      "Repairs",
      ["Step", "Action", "Change", "Result"],
      repairs.map(({ node, action, stands, change, result }) => [
        node,
        badge(stands ? "repaired" : "failed", action),
        change,
        result,
      ]),
    ),
  ];
}

/** @param {Step} step @param {string} state @param {unknown} output */
function stepView({ node, attempts }, state, output) {
  const checks = attempts.flatMap(({ number, checks }) =>
    checks.map(({ check, passed, evidence }) => [
      number,
      code(check),
      html`${passed ? badge("done", "passed") : badge("failed")} ${evidence}`,
    ]),
  );
  return html`<details class="tool">
    <summary><code>${node}</code> <span class="quiet">${attempts.at(-1)?.skill}</span> ${badge(state)}</summary>
    ${table("Checks", ["Attempt", "Check", "Result"], checks)}
    ${output === undefined ? quiet("It has no output yet.") : html`<h3>Output</h3>${block(output)}`}
  </details>`;
}
