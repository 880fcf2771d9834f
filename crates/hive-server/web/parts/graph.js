// Draws a plan's steps, with one column for each depth.

/** @import { Step } from "../types.js" */

import { html, svg } from "../core/lit.js";

/** @typedef {{ column: number, x: number, y: number }} Place */

const WIDTH = 128;
const HEIGHT = 44;
const ACROSS = 168;
const DOWN = 60;

/** @param {Step[]} steps @param {(step: Step) => string} stateOf */
export function graph(steps, stateOf) {
  const before = new Map(steps.map((step) => [step.node, step.after]));
  /** @type {Map<string, Place>} */
  const places = new Map();
  /** How many steps each column has. @type {number[]} */
  const heights = [0];
  /** @param {string} node @returns {Place} */
  const place = (node) => {
    const known = places.get(node);
    if (known) return known;
    const column = Math.max(-1, ...(before.get(node) ?? []).map((name) => place(name).column)) + 1;
    const row = heights[column] ?? 0;
    heights[column] = row + 1;
    const found = { column, x: column * ACROSS + 1, y: row * DOWN + 1 };
    places.set(node, found);
    return found;
  };
  const boxes = steps.map((step) => box(step.node, stateOf(step), place(step.node)));
  const edges = steps.flatMap(({ node, after }) =>
    after.map((from) => edge(place(from), place(node))),
  );
  return html`<div class="graph">
    <svg width=${(heights.length - 1) * ACROSS + WIDTH + 2} height=${Math.max(...heights) * DOWN}
      role="img" aria-label="The plan's graph">
      <marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
        <polygon points="0,0 8,4 0,8" />
      </marker>
      ${edges}${boxes}
    </svg>
  </div>`;
}

/** @param {string} node @param {string} state @param {Place} place */
function box(node, state, { x, y }) {
  return svg`<g data-kind=${state}>
    <title>${node}</title>
    <rect x=${x} y=${y} width=${WIDTH} height=${HEIGHT} rx="8" />
    <text x=${x + WIDTH / 2} y=${y + 19}>${[...node].slice(0, 16).join("")}</text>
    <text x=${x + WIDTH / 2} y=${y + 35}>${state}</text>
  </g>`;
}

/** @param {Place} from @param {Place} to */
function edge(from, to) {
  const x = from.x + WIDTH;
  const y = from.y + HEIGHT / 2;
  const endY = to.y + HEIGHT / 2;
  // A straight line past a column would be hidden behind its box.
  const bow = to.column > from.column + 1 && y === endY ? HEIGHT : 0;
  const curve = `M${x} ${y}C${x + 24} ${y + bow} ${to.x - 24} ${endY + bow} ${to.x} ${endY}`;
  return svg`<path d=${curve} marker-end="url(#tip)" />`;
}
