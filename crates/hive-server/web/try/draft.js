// What is about to be sent. It is kept while other pages are open.

import { redraw, refocus } from "../core/draw.js";

/** The server's limit for an upload. */
const MAX_FILE_BYTES = 64 << 20;
const MAX_PLAN_BYTES = 4 << 20;

export const draft = {
  text: "",
  /** @type {File[]} */
  files: [],
  /**
   * The intent's form, while it is open in place of the message.
   * @type {{ skill: string, intent: string, values: Map<string, string> } | null}
   */
  form: null,
  /** Whether the text is a plan, once the user has said so. @type {boolean | null} */
  isPlan: null,
  isSending: false,
  /** Why it could not be sent. @type {Error | null} */
  error: null,
};

/** A plan has `nodes` at its top level, in YAML or in JSON. @param {string} text */
export const looksLikePlan = (text) =>
  /^nodes:\s*($|[[#])/m.test(text) || /^\s*\{[\s\S]*\bnodes"?\s*:\s*\[/.test(text);

export const holdsPlan = () => !draft.form && (draft.isPlan ?? looksLikePlan(draft.text));

/** @param {string} text */
export function write(text) {
  draft.text = text;
  if (!text) draft.isPlan = null;
  redraw();
}

/** An empty `intent` stands for the skill's first. @param {string} skill @param {string} intent */
export function chooseIntent(skill, intent) {
  draft.form = { skill, intent, values: new Map() };
  draft.error = null;
  redraw();
}

/** A file replaces one of the same name, as it would in the work folder. @param {File[]} files */
export function attach(files) {
  draft.error = null;
  for (const file of files) {
    if (file.size > MAX_FILE_BYTES)
      draft.error = new Error(`\`${file.name}\` is larger than 64 MiB`);
    else draft.files = [...draft.files.filter(({ name }) => name !== file.name), file];
  }
  redraw();
}

export async function openPlan() {
  const [file] = await pickFiles({ accept: ".yaml,.yml,.json" });
  if (!file) return;
  if (file.size > MAX_PLAN_BYTES) throw new Error(`\`${file.name}\` is too large to be a plan`);
  Object.assign(draft, { text: await file.text(), isPlan: true, form: null, error: null });
  refocus();
}

/** @param {{ multiple?: boolean, accept?: string }} options @returns {Promise<File[]>} */
export function pickFiles(options) {
  const input = Object.assign(document.createElement("input"), { type: "file", ...options });
  return new Promise((done) => {
    input.onchange = () => done([...(input.files ?? [])]);
    input.oncancel = () => done([]);
    input.click();
  });
}
