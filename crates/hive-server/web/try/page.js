// Try: a conversation above, and the place to write below.

import { can } from "../core/account.js";
import { action } from "../core/actions.js";
import { address } from "../core/address.js";
import { html, nothing, repeat } from "../core/lit.js";
import { quiet, shown } from "../parts/widgets.js";
import { composer } from "./composer.js";
import { conversation, loadTurns, startAnew } from "./conversation.js";
import { attach } from "./draft.js";
import { routingView } from "./routing.js";
import { turn } from "./turn.js";

export function tryPage() {
  const { page, id } = address();
  conversation.last = page === "try" ? id : "";
  const { turns, earlier } = loadTurns();
  const last = turns.at(-1);
  const { routing } = conversation;
  const isEmpty = !conversation.last && !routing;
  const anew = html`<button @click=${action(startAnew)}>New conversation</button>`;
  const gone = quiet(
    "The task before this one has been deleted. The conversation still has what was said.",
  );
  const before = earlier && (earlier.error && last ? gone : shown(earlier, () => nothing));
  return html`<div class="conversation" @dragover=${allowDrop} @drop=${onDrop}>
    <div class="row"><h1>Try</h1>${isEmpty ? nothing : anew}</div>
    <div class="thread" role="region" aria-label="Conversation" data-follow>
      ${isEmpty ? welcome() : nothing} ${before}
      ${repeat(
        turns,
        (task) => task.id,
        (task) => turn(task, task === last),
      )}
      ${routing ? routingView(routing) : nothing}
    </div>
    ${conversation.last && !last ? nothing : composer(turns)}
  </div>`;
}

function welcome() {
  const help = can("run")
    ? "Write a message and attach its files, run an intent from a form, or paste a plan. Route shows which skills a message would get, and asks no model."
    : "This token may only read. Write a message to see which skills it would get, and why.";
  return html`<div class="welcome">
    <img src="web/icon.svg" alt="" width="48" height="48" />
    <h2>What would a user ask?</h2>
    ${quiet(help)}
  </div>`;
}

/** @param {DragEvent} event */
function allowDrop(event) {
  if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
}

/** @param {DragEvent} event */
function onDrop(event) {
  allowDrop(event);
  if (can("run")) attach([...(event.dataTransfer?.files ?? [])]);
}
