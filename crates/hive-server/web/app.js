// Signs in, and shows the page that the address names.

import { api, follow, signIn } from "./api.js";
import { coalesced, el, fill, quiet } from "./dom.js";
import { approvals, health } from "./operations.js";
import { skills, trial } from "./skills.js";
import { remember, tasks } from "./tasks.js";

/** @typedef {{ root: Element, show: (id: string) => Promise<void>, hear?: (event: any) => void }} Page */

/** @type {Record<string, () => Page>} */
const PAGES = { skills, try: trial, tasks, approvals, health };
const [main, problem, waiting, who] = ["main", "#problem", "#waiting", "#who"].map((it) => document.querySelector(it));
let current = { name: "", page: null };

const countWaiting = coalesced(async () => {
  const count = (await api("approvals")).approvals.length;
  fill(waiting, count).hidden = count === 0;
});

async function navigate() {
  const [typed, ...rest] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(PAGES, typed) ? typed : "skills";
  problem.hidden = true;
  if (name !== current.name) {
    current = { name, page: PAGES[name]() };
    fill(main, current.page.root).querySelector("input, textarea")?.focus();
    for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  await current.page.show(decodeURIComponent(rest.join("/")));
}

function askForToken() {
  const input = el("input", { type: "password", "aria-label": "Token", autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(input.value);
    start(true);
  };
  const help = quiet("Open the link that hive serve printed, or paste a token from hive token create.");
  fill(main, el("form.card", { onsubmit }, el("h1", {}, "Sign in"), help, input, el("button.main", {}, "Sign in")));
  input.focus();
}

/** @param {boolean} wasTyped */
async function start(wasTyped) {
  try {
    const { workspace, role } = await api("status");
    fill(who, `${workspace} · ${role}`);
  } catch (error) {
    if (error.status !== 401 || wasTyped) throw error;
    return askForToken();
  }
  addEventListener("hashchange", navigate);
  follow((event) => {
    remember(event);
    if (event.event === "gap" || event.event.startsWith("approval")) countWaiting();
    current.page?.hear?.(event);
  });
  await navigate();
}

addEventListener("unhandledrejection", ({ reason }) => (fill(problem, reason.message).hidden = false));
if (location.hash.startsWith("#token=")) {
  signIn(decodeURIComponent(location.hash.slice(7)));
  history.replaceState(null, "", "#skills");
}
start(false);
