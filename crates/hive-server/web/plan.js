// A plan's graph, its causes and its repairs.

import { badge, el, quiet, table } from "./dom.js";

const [WIDTH, HEIGHT, ACROSS, DOWN, MAX_STEPS] = [128, 44, 168, 60, 300];

/** @param {any} report @returns {import("./dom.js").Child} */
export function plan(report) {
  const code = (text) => el("code", {}, text);
  return [
    el("h3", {}, "Graph"),
    report.steps.length > MAX_STEPS ? quiet(`It has ${report.steps.length} steps, too many to draw.`) : graph(report),
    table("Root causes", ["Step", "Found by", "Evidence"], report.root_causes.map((it) => [it.node, [code(it.check), ` at ${it.detected_at}`], code(it.evidence)])),
    table("Repairs", ["Step", "Action", "Change", "Result"], report.repairs.map((it) => [it.node, badge(it.stands ? "repaired" : "failed", it.action), it.change, it.result])),
  ];
}

/** One column for each depth. @param {any} report */
function graph({ steps, repairs }) {
  const [places, heights] = [new Map(), []];
  const byName = new Map(steps.map((it) => [it.node, it]));
  const place = (name) => {
    if (!places.has(name)) {
      const column = Math.max(-1, ...byName.get(name).after.map((it) => place(it).column)) + 1;
      heights[column] = (heights[column] ?? 0) + 1;
      places.set(name, { column, x: column * ACROSS + 1, y: (heights[column] - 1) * DOWN + 1 });
    }
    return places.get(name);
  };
  const edge = (from, to) => {
    const [x, y, endY] = [from.x + WIDTH, from.y + HEIGHT / 2, to.y + HEIGHT / 2];
    const bow = to.column > from.column + 1 && y === endY ? HEIGHT : 0;
    return el("path", { d: `M${x} ${y}C${x + 24} ${y + bow} ${to.x - 24} ${endY + bow} ${to.x} ${endY}`, "marker-end": "url(#tip)" });
  };
  const box = ({ node, state }) => {
    const { x, y } = place(node);
    const fate = state === "done" && repairs.some((it) => it.node === node && it.stands) ? "repaired" : state;
    const label = (text, down) => el("text", { x: x + WIDTH / 2, y: y + down }, text);
    return el(`g.${fate}`, {}, el("title", {}, node), el("rect", { x, y, width: WIDTH, height: HEIGHT, rx: 8 }), label([...node].slice(0, 16).join(""), 19), label(fate, 35));
  };
  const boxes = steps.map(box);
  const edges = steps.flatMap((step) => step.after.map((it) => edge(place(it), place(step.node))));
  const tip = el("marker", { id: "tip", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" }, el("polygon", { points: "0,0 8,4 0,8" }));
  const size = { width: (heights.length - 1) * ACROSS + WIDTH + 2, height: Math.max(...heights) * DOWN };
  return el("div.graph", { tabindex: 0, "data-key": "graph" }, el("svg", { ...size, role: "img", "aria-label": "The plan's graph" }, tip, edges, boxes));
}
