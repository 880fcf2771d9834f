// The dashboard's frame: the menu, the notices, and the page that the address names.

import { account, signOut } from "./core/account.js";
import { action, problem } from "./core/actions.js";
import { address } from "./core/address.js";
import { connection, signIn } from "./core/connection.js";
import { mount, refocus } from "./core/draw.js";
import { html, keyed, nothing, render } from "./core/lit.js";
import { dropUnshown } from "./core/load.js";
import { approvalsPage } from "./pages/approvals.js";
import { healthPage } from "./pages/health.js";
import { signInPage, tokenIn } from "./pages/sign-in.js";
import { skillsPage } from "./pages/skills.js";
import { tasksPage } from "./pages/tasks.js";
import { forgetCards, waitingApprovals } from "./parts/approvals.js";
import { badge, failure, quiet, sentence } from "./parts/widgets.js";
import { conversationLink } from "./try/conversation.js";
import { tryPage } from "./try/page.js";

const PAGES = [
  { name: "try", label: "Try", view: tryPage },
  { name: "skills", label: "Skills", view: skillsPage },
  { name: "tasks", label: "Tasks", view: tasksPage },
  { name: "approvals", label: "Approvals", view: approvalsPage },
  { name: "health", label: "Health", view: healthPage },
];

function frame() {
  const page = PAGES.find(({ name }) => name === address().page) ?? PAGES[0];
  const signedOut = () => (account.token ? quiet("Signing in…") : signInPage());
  const content = account.identity ? keyed(page, page.view()) : signedOut();
  document.title = account.identity ? `${page.label} · Hive` : "Hive";
  return html`<header>
      <b class="brand"><img src="web/icon.svg" alt="" width="26" height="26" />Hive</b>
      ${menu(page.name)}
    </header>
    <main tabindex="-1" data-region>${content}</main>
    <div class="toasts">${notices()}</div>`;
}

/** @param {string} current */
function menu(current) {
  if (!account.identity) return nothing;
  const waiting = waitingApprovals().length;
  const links = PAGES.map(
    ({ name, label }) =>
      html`<a href=${name === "try" ? conversationLink() : `#${name}`}
        aria-current=${name === current ? "page" : nothing}
        >${label}${name === "approvals" && waiting ? badge("count", `${waiting}`) : nothing}</a>`,
  );
  return html`<nav aria-label="Pages">${links}<a href="docs" target="_blank" rel="opener">API</a></nav>
    <span class="who quiet">${account.identity.workspace} · ${account.identity.role}</span>
    <button class="plain" @click=${signOut}>Sign out</button>`;
}

function notices() {
  const away = html`<p class="notice" role="alert">
    ${sentence(connection.fault)} The page will catch up when it is back.
  </p>`;
  const dismiss = html`<button @click=${action(() => {})}>Dismiss</button>`;
  return html`${account.token && connection.fault ? away : nothing}
  ${problem.error ? html`<div>${failure(problem.error)}${dismiss}</div>` : nothing}`;
}

/** A link with a token signs in, and leaves the address as it was before. @param {string} before */
function navigate(before) {
  const token = tokenIn(location.hash);
  if (token) {
    history.replaceState(null, "", before || "#try");
    signIn(token);
  }
  problem.error = null;
  forgetCards();
  refocus();
}

addEventListener("hashchange", ({ oldURL }) => navigate(new URL(oldURL).hash));
// A key that is held down would press one button after another.
addEventListener("keydown", (event) => {
  const isOnButton = event.target instanceof HTMLButtonElement;
  if (event.repeat && event.key === "Enter" && isOnButton) event.preventDefault();
});
if (account.token) signIn(account.token);
navigate("");
mount(() => {
  render(frame(), document.body);
  dropUnshown();
});
