// Scripts that wait for a person. A card stays in its place once it is answered, so that no other
// card slides under the pointer.

/** @import { Loaded } from "../core/load.js" */
/** @import { Approval } from "../types.js" */

import { can } from "../core/account.js";
import { action } from "../core/actions.js";
import { link } from "../core/address.js";
import { post } from "../core/api.js";
import { connection } from "../core/connection.js";
import { redraw } from "../core/draw.js";
import { html, nothing, repeat } from "../core/lit.js";
import { load } from "../core/load.js";
import { badge, quiet } from "./widgets.js";

/** @typedef {Approval & { isArmed: boolean, answer?: string }} Card */

/** A card that has been on the page for less time than this cannot have been read. */
const ARMING_MS = 600;
/** @type {Map<string, Card>} */
const cards = new Map();

/** Clears the answered cards away, for a new page. */
export const forgetCards = () => cards.clear();

/** @returns {Loaded<{ approvals: Approval[] }>} */
export const loadApprovals = () =>
  load("approvals", { changedBy: ({ event }) => event.startsWith("approval") });

/** A server that has gone has dropped its questions too. */
export const waitingApprovals = () =>
  connection.fault ? [] : (loadApprovals().value?.approvals ?? []);

/** @param {string} [task] only this task's */
export function approvalCards(task) {
  /** @param {Approval} approval */
  const belongs = (approval) => !task || approval.task === task;
  const waiting = waitingApprovals().filter(belongs);
  for (const approval of waiting) {
    if (!cards.has(approval.id)) addCard(approval);
  }
  const ids = new Set(waiting.map((approval) => approval.id));
  return repeat(
    [...cards.values()].filter(belongs),
    (card) => card.id,
    (card) => cardView(card, ids.has(card.id), !task),
  );
}

/** @param {Approval} approval */
function addCard(approval) {
  const card = { ...approval, isArmed: false };
  cards.set(card.id, card);
  setTimeout(() => {
    card.isArmed = true;
    redraw();
  }, ARMING_MS);
}

/** @param {Card} card @param {boolean} isWaiting @param {boolean} linksToTask */
function cardView(card, isWaiting, linksToTask) {
  const { skill, level, command, stdin, grants, task } = card;
  const ending = card.answer ?? (isWaiting ? "" : "No longer waiting");
  const may = grants.length ? grants.join("; ") : "use only its skill and its work folder";
  return html`<article class="card approval" tabindex="-1" data-region ?data-ended=${ending}>
    <h2>${skill} wants to run a script ${badge("level", level)}</h2>
    ${command.length === 1 ? verbatim(command[0]) : verbatim(JSON.stringify(command))}
    ${stdin ? html`<p>With this input:</p>${verbatim(stdin)}` : nothing}
    <p>It may ${may}.</p>
    <div class="row">
      ${ending ? html`<b role="status">${ending}</b>` : buttons(card)}
      ${linksToTask && task ? html`<a class="end" href=${link("tasks", task)}>See its task</a>` : nothing}
    </div>
  </article>`;
}

/** @param {Card} card */
function buttons(card) {
  if (!can("admin")) return quiet("Only an admin can answer it.");
  /** @param {boolean} approve */
  const answer = (approve) =>
    action(async () => {
      if (!card.isArmed) return;
      await post(`approvals/${card.id}`, { approve });
      card.answer = approve ? "Approved" : "Refused";
    });
  return html`
    <button class="main" aria-disabled=${!card.isArmed} @click=${answer(true)}>Approve</button>
    <button aria-disabled=${!card.isArmed} @click=${answer(false)}>Refuse</button>`;
}

/**
 * In a box of its own, a text cannot pass for a part of the question. Characters that hide or reorder
 * text are spelled out, and so are blank lines, which could push the rest out of sight.
 * @param {string} text
 */
function verbatim(text) {
  const shown = text
    .replace(/(?![\n\t])[\p{Cf}\p{Cc}]/gu, (found) => `\\u{${found.codePointAt(0)?.toString(16)}}`)
    .replace(/\n(?:[^\S\n]*\n){3,}/g, "\n[blank lines]\n");
  return html`<pre class="whole">${shown}</pre>`;
}
