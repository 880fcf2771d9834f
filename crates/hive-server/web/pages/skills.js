// The catalog, and what each skill may do.

/** @import { Loaded } from "../core/load.js" */
/** @import { Intent, ServerEvent, Skill, Summary } from "../types.js" */

import { can } from "../core/account.js";
import { action } from "../core/actions.js";
import { address, link } from "../core/address.js";
import { skillPath } from "../core/api.js";
import { html, keyed, nothing } from "../core/lit.js";
import { load } from "../core/load.js";
import { browser, opened, PAGE_SIZE } from "../parts/browser.js";
import { badge, block, code, table } from "../parts/widgets.js";
import { conversationLink } from "../try/conversation.js";
import { chooseIntent } from "../try/draft.js";
import { sourcePage } from "./source.js";

/** The most that `/search` gives. */
const MAX_MATCHES = 100;
const search = { query: "", offset: 0 };

/** @param {ServerEvent} event */
const changedBy = ({ event }) => ["published", "yanked", "unyanked"].includes(event);

export function skillsPage() {
  const { id, query } = address();
  const words = encodeURIComponent(search.query.trim());
  const path = words
    ? `search?limit=${MAX_MATCHES}&partial=true&q=${words}`
    : `skills?limit=${PAGE_SIZE}&offset=${search.offset}`;
  /** @type {Loaded<{ skills: Summary[], total: number } | { matches: Summary[] }>} */
  const found = load(path, { slot: "skills", changedBy });
  /** @param {Summary} skill */
  const item = ({ name, version, description }) => ({
    href: link("skills", name),
    isOpen: name === id.split("@")[0],
    head: html`<b>${name}</b> <span class="quiet">${version}</span>`,
    detail: description,
  });
  return browser({
    page: "skills",
    search,
    found,
    list(value) {
      if ("skills" in value) return { items: value.skills.map(item), total: value.total };
      const matches = value.matches.slice(search.offset, search.offset + PAGE_SIZE);
      return { items: matches.map(item), total: value.matches.length };
    },
    detail: id ? keyed(location.hash, detail(id, query)) : null,
    help: "Pick a skill to see its versions, its verdict and what it may do.",
  });
}

/** @param {string} id its name, perhaps with a version @param {URLSearchParams} query */
function detail(id, query) {
  const file = query.get("file");
  if (file) return sourcePage(id, file, Number(query.get("line")));
  return opened(load(skillPath(id), { changedBy }), (skill) => describe(id, skill));
}

/** @param {string} id @param {Skill} skill */
function describe(id, skill) {
  const { name, version, versions, judgement, body } = skill;
  /** @param {string} file */
  const fileLink = (file) => html`<a href=${link("skills", id, { file })}>${code(file)}</a>`;
  /** @param {string} other */
  const versionLink = (other) => html`<a href=${link("skills", `${name}@${other}`)}>${other}</a>`;
  const findings = judgement.findings.map(({ severity, file, line, message }) => [
    badge(severity),
    html`<a href=${link("skills", id, { file, line: `${line}` })}>${code(`${file}:${line}`)}</a>`,
    message,
  ]);
  const mayRun = can("run") && (judgement.verdict === "allow" || judgement.approved);
  const intents = skill.intents.map((intent) => intentRow(id, intent, mayRun));
  return html`<h1 tabindex="-1" data-focus>
      ${name} ${version ? badge("version", version) : nothing} ${badge(judgement.verdict)}
      ${badge("trust", judgement.trust)} ${judgement.approved ? badge("allow", "approved") : nothing}
    </h1>
    <p>${skill.description}</p>
    <p class="row tags">${skill.tags.map((tag) => badge("tag", tag))}</p>
    ${table("Findings", ["Severity", "Where", "What"], findings)}
    ${table("Intents", ["Name", "Effect", "Does"], intents)}
    ${permissions(skill)}
    ${versions.length > 0 ? html`<h3>Versions</h3><p class="facts">${versions.map(versionLink)}</p>` : nothing}
    <h3>Files</h3>
    <p class="facts">${[...new Set(["SKILL.md", ...(skill.files ?? [])])].map(fileLink)}</p>
    ${body ? html`<h3>Instructions</h3>${block(body)}` : nothing}`;
}

/** @param {string} skill @param {Intent} intent @param {boolean} mayRun */
function intentRow(skill, { name, effect, description }, mayRun) {
  const openForm = action(() => {
    chooseIntent(skill, name);
    location.hash = conversationLink();
  });
  const button = html`<button @click=${openForm}>Try ${code(name)}</button>`;
  return [mayRun ? button : code(name), effect, description];
}

/** @param {Skill} skill */
function permissions({ permissions: declared }) {
  const asked = Object.entries(declared ?? {})
    .map(([kind, value]) => [kind, [value || []].flat().join(", ")])
    .filter(([, value]) => value)
    .map(([kind, value]) => [kind, code(value)]);
  if (asked.length > 0) return table("Permissions", ["Kind", "Asked for"], asked);
  const none = declared
    ? "It asks only for its own folder and the work folder."
    : "It declares none, so its scripts get the workspace's grants.";
  return html`<h3>Permissions</h3><p>${none}</p>`;
}
