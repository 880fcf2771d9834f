// Turns a press into one request.

import { redraw } from "./draw.js";

/** The last action's failure, until it is dismissed. @type {{ error: Error | null }} */
export const problem = { error: null };
/** @type {WeakSet<EventTarget>} */
const busy = new WeakSet();

/**
 * A click handler. The second click of a double-click is ignored, whichever button is under it by
 * then, and so is a press while the last one is still at work.
 * @param {() => unknown} work
 * @returns {(event: MouseEvent) => Promise<void>}
 */
export function action(work) {
  return async ({ detail, currentTarget: button }) => {
    if (detail > 1 || !button || busy.has(button)) return;
    busy.add(button);
    problem.error = null;
    try {
      const working = work();
      redraw();
      await working;
    } catch (error) {
      problem.error = /** @type {Error} */ (error);
    }
    busy.delete(button);
    redraw();
  };
}

/** The value of the field that an event comes from. @param {Event} event */
export const typed = (event) => /** @type {HTMLInputElement} */ (event.target).value;
