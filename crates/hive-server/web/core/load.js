// The server's data, as views ask for it. An answer is kept while a view shows it, and is fetched
// again after an event that may have changed it.

/** @import { ServerEvent } from "../types.js" */

import { ApiError, request } from "./api.js";
import { redraw } from "./draw.js";

/**
 * Both fields are missing until the first answer.
 * @template T
 * @typedef {{ value?: T, error?: Error }} Loaded
 */

/**
 * @template T
 * @typedef {object} Options
 * @property {(event: ServerEvent) => boolean} [changedBy]
 * @property {string} [slot] Paths with one slot replace each other, with no blank in between.
 * @property {(response: Response) => Promise<T>} [read] JSON by default.
 * @property {(value: T) => void} [release]
 */

/**
 * @typedef {Loaded<any> & Options<any> &
 *   { path: string, isStale: boolean, isBusy?: boolean, isShown?: boolean }} Entry
 */

/** However many events come, one path is fetched at most this often. */
const PAUSE_MS = 150;
/** @type {Map<string, Entry>} */
const entries = new Map();

/** @template T @param {string} path @param {Options<T>} [options] @returns {Loaded<T>} */
export function load(path, options = {}) {
  const key = options.slot ?? path;
  const entry = entries.get(key) ?? { path, isStale: true };
  entries.set(key, entry);
  entry.isStale ||= entry.path !== path;
  Object.assign(entry, options, { path, isShown: true });
  if (entry.isStale && !entry.isBusy) refresh(entry);
  return entry;
}

/**
 * Gives `load` something to show until its own answer comes.
 * @param {string} path
 * @param {unknown} value
 */
export function preload(path, value) {
  entries.set(path, { path, value, isStale: true });
}

/** Without an event, everything that can change is fetched again. @param {ServerEvent} [event] */
export function invalidate(event) {
  for (const entry of entries.values()) {
    entry.isStale ||= event ? !!entry.changedBy?.(event) : !!(entry.changedBy || entry.error);
  }
  redraw();
}

/** Drops what no view has asked for since the last call. */
export function dropUnshown() {
  for (const [key, entry] of entries) {
    if (!entry.isShown) {
      entries.delete(key);
      if (entry.value) entry.release?.(entry.value);
    }
    entry.isShown = false;
  }
}

/** @param {Entry} entry */
async function refresh(entry) {
  Object.assign(entry, { isStale: false, isBusy: true });
  try {
    const response = await request(entry.path);
    entry.value = await (entry.read ? entry.read(response) : response.json());
    entry.error = undefined;
  } catch (error) {
    const isRefusal = error instanceof ApiError && error.status > 0;
    // While the server is away, the last answer stays, under a banner that says so.
    if (isRefusal || entry.value === undefined) Object.assign(entry, { value: undefined, error });
  }
  redraw();
  setTimeout(() => {
    entry.isBusy = false;
    if (entry.isStale) redraw();
  }, PAUSE_MS);
}
