// Browsing skills, and trying a message.

import { api } from "./api.js";
import { badge, coalesced, el, figures, fill, item, quiet, table } from "./dom.js";

/** @param {string} name */
const address = (name) => `#skills/${encodeURIComponent(name)}`;

/** @returns {import("./app.js").Page} */
export function skills() {
  const [list, detail] = [el("div.list"), el("section.card", { "aria-live": "polite" })];
  let [open, limit] = ["", 100];
  const search = coalesced(async () => {
    const query = input.value.trim();
    const found = await api(query ? `search?limit=50&q=${encodeURIComponent(query)}` : `skills?limit=${limit}`);
    const shown = found.matches ?? found.skills;
    const line = (it) => item(address(it.name), it.name === open.split("@")[0], [el("b", {}, it.name), " ", el("span.quiet", {}, it.version)], it.description);
    const more = () => ((limit += 300), search());
    const rest = found.total > shown.length && (limit < 1000 ? el("button", { onclick: more, "data-key": "more" }, "Show more") : quiet("Search to see the others."));
    fill(list, shown.map(line), rest, shown.length === 0 && quiet("No skill matches."));
  });
  const input = el("input", { type: "search", placeholder: "Search skills", "aria-label": "Search skills", oninput: search });
  return {
    root: el("div.split", {}, el("div", {}, input, list), detail),
    hear: ({ event }) => ["published", "yanked", "unyanked"].includes(event) && search(),
    async show(name) {
      open = name;
      search();
      const content = name ? describe(await api(`skills/${encodeURIComponent(name)}`)) : quiet("Pick a skill to see its versions, its verdict and what it may do.");
      if (open === name) fill(detail, content);
    },
  };
}

/** @param {any} skill */
function describe({ name, version, versions, description, tags, judgement, permissions, intents, files, body }) {
  const asked = Object.entries(permissions ?? {}).filter(([, it]) => it === true || it?.length > 0);
  const unasked = permissions ? "Only its own folder and the work folder." : "None declared, so its scripts get the workspace's grants.";
  return [
    el("h1", {}, name, " ", version && badge("version", version), badge(judgement.verdict), badge("trust", judgement.trust)),
    el("p", {}, description),
    el("p", {}, tags.map((it) => badge("tag", it)).flatMap((it) => [it, " "])),
    versions.length > 0 && [el("h3", {}, "Versions"), el("p", {}, versions.flatMap((it) => [el("a", { href: address(`${name}@${it}`), "data-key": it }, it), " "]))],
    table("Permissions", ["Kind", "Asked for"], asked.map(([kind, it]) => [kind, el("code", {}, [it].flat().join(", "))])) || [el("h3", {}, "Permissions"), el("p", {}, unasked)],
    table("Findings", ["Severity", "Where", "What"], judgement.findings.map((it) => [it.severity, el("code", {}, `${it.file}:${it.line}`), it.message])),
    table("Intents", ["Name", "Effect", "Does"], intents.map((it) => [el("code", {}, it.name), it.effect, it.description])),
    files.length > 0 && [el("h3", {}, "Files"), el("code", {}, files.slice(0, 100).join("  "))],
    el("h3", {}, "Instructions"),
    el("pre", { tabindex: 0 }, body),
  ];
}

/** @returns {import("./app.js").Page} */
export function trial() {
  const result = el("section", { "aria-live": "polite" });
  let isBusy = false;
  // However it is pressed, and however often, one message is one request.
  const once = (work) => async (event) => {
    event.preventDefault();
    if (isBusy || !input.value.trim()) return;
    isBusy = true;
    await work(input.value).finally(() => (isBusy = false));
  };
  const route = once(async (message) => {
    const { activated, listed, prompt_tokens: sent, tokens_with_all_skills: all } = await api("route", { message });
    const links = (names) => (names.length ? el("p", {}, names.flatMap((it) => [el("a", { href: address(it) }, it), " "])) : quiet("None."));
    const saved = `${Math.round(100 - (100 * sent) / all)}%`;
    fill(result, el("div.card", {}, figures({ "tokens sent": sent, "with every skill": all, saved }), el("h3", {}, "Activated"), links(activated), el("h3", {}, "Only listed"), links(listed)));
  });
  const run = once(async (message) => (location.hash = `tasks/${(await api("tasks", { message, background: true })).id}`));
  // Enter also confirms a word in a Chinese input method, which must not send the message.
  const onkeydown = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && !event.repeat && (event.ctrlKey || event.metaKey ? run : route)(event);
  const input = el("textarea", { rows: 3, "aria-label": "Message", placeholder: "What would a user ask?", onkeydown });
  const buttons = [el("button.main", {}, "Route"), el("button", { type: "button", onclick: run }, "Run"), el("span.quiet", {}, "Enter routes it and asks no model. Ctrl+Enter runs it.")];
  return { root: el("div", {}, el("form.card", { onsubmit: route }, el("h1", {}, "Try a message"), input, buttons), result), show: async () => {} };
}
