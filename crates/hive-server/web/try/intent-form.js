// A form for an intent's parameters, made from their JSON Schema.

/** @import { Loaded } from "../core/load.js" */
/** @import { Schema, Skill, Summary } from "../types.js" */

import { action, typed } from "../core/actions.js";
import { skillPath } from "../core/api.js";
import { html, keyed, live, nothing } from "../core/lit.js";
import { load } from "../core/load.js";
import { badge, failure, quiet } from "../parts/widgets.js";
import { attach, chooseIntent, draft, pickFiles } from "./draft.js";

/** The most that `/skills` gives at once. Any other skill's form opens from its own page. */
const MAX_SKILLS = 1000;

/**
 * @param {{ skill: string, intent: string, values: Map<string, string> }} form
 * @param {string[]} fileNames to suggest for a parameter that takes a file
 */
export function intentForm({ skill, intent: wanted, values }, fileNames) {
  /** @type {Loaded<{ skills: Summary[] }>} */
  const catalog = load(`skills?limit=${MAX_SKILLS}`);
  /** @type {Loaded<Skill>} */
  const chosen = skill ? load(skillPath(skill)) : {};
  const intents = chosen.value?.intents ?? [];
  const intent = intents.find(({ name }) => name === wanted) ?? intents.at(0);
  const { properties = {}, required = [] } = intent?.params ?? {};
  const fileParams = required.filter((name) => properties[name]?.format === "file");
  if (fileParams.length === 1 && draft.files.length === 1 && !values.has(fileParams[0])) {
    values.set(fileParams[0], draft.files[0].name);
  }
  const fields = Object.entries(properties).map(([name, schema]) =>
    field(name, schema, required.includes(name), values),
  );
  const skills = new Set([...(catalog.value?.skills ?? []).map(({ name }) => name), skill]);
  const intentNames = intents.map(({ name }) => name);
  const error = catalog.error ?? chosen.error;
  const view = html`<div class="intent">
    <div class="fields">
      ${picker("Skill", [...skills], skill, (name) => chooseIntent(name, ""))}
      ${intent ? picker("Intent", intentNames, intent.name, (name) => chooseIntent(skill, name)) : nothing}
    </div>
    ${error ? failure(error) : nothing}
    ${chosen.value && !intent ? quiet("This skill has no intents. Send it a message.") : nothing}
    ${intent ? html`<p class="quiet">${badge(intent.effect)} ${intent.description}</p>` : nothing}
    <div class="fields">${keyed(values, fields)}</div>
    <datalist id="file-names">${fileNames.map((name) => html`<option value=${name}></option>`)}</datalist>
  </div>`;
  const read = () => {
    if (!intent) throw new Error("choose a skill that has intents");
    const given = [...values].filter(([, text]) => text !== "");
    const params = given.map(([name, text]) => [name, parse(name, properties[name], text)]);
    return { intent: intent.name, skills: [skill], params: Object.fromEntries(params) };
  };
  return { view, read };
}

/**
 * @param {string} label
 * @param {string[]} names
 * @param {string} current
 * @param {(name: string) => void} choose
 */
function picker(label, names, current, choose) {
  /** @param {string} name */
  const option = (name) =>
    html`<option value=${name} ?hidden=${!name} .selected=${live(name === current)}>${name || "Choose…"}</option>`;
  return html`<div>
    <label for="pick-${label}">${label}</label>
    <select id="pick-${label}" ?data-focus=${label === "Skill"}
      @change=${(/** @type {Event} */ event) => choose(typed(event))}>${names.map(option)}</select>
  </div>`;
}

/**
 * @param {string} name
 * @param {Schema} schema
 * @param {boolean} isRequired
 * @param {Map<string, string>} values
 */
function field(name, schema, isRequired, values) {
  const id = `param-${name}`;
  return html`<div @input=${(/** @type {Event} */ event) => values.set(name, typed(event))}>
    <label for=${id}>${name}</label>${isRequired ? html` <span class="quiet">required</span>` : nothing}
    <div class="control">
      ${control(id, schema, isRequired, values.get(name) ?? "")}
      ${schema.format === "file" ? fileButton(name, values) : nothing}
    </div>
    ${schema.description ? quiet(schema.description) : nothing}
  </div>`;
}

/** @param {string} id @param {Schema} schema @param {boolean} isRequired @param {string} value */
function control(id, schema, isRequired, value) {
  const type = typeOf(schema);
  const preset = schema.default === undefined ? "" : asText(schema.default);
  const choices = choicesOf(schema)?.map(asText);
  if (choices) {
    return html`<select id=${id} ?required=${isRequired}>
      <option value="">${preset && `Default: ${preset}`}</option>
      ${choices.map((choice) => html`<option value=${choice} .selected=${choice === value}>${choice}</option>`)}
    </select>`;
  }
  if (type === "integer" || type === "number") {
    return html`<input id=${id} type="number" ?required=${isRequired} placeholder=${preset}
      step=${type === "integer" ? 1 : "any"} min=${schema.minimum ?? nothing}
      max=${schema.maximum ?? nothing} .value=${value} />`;
  }
  if (schema.format === "file") {
    return html`<input id=${id} list="file-names" ?required=${isRequired} .value=${live(value)} />`;
  }
  const hint = type === "array" || type === "object" ? `A JSON ${type}` : "";
  return html`<textarea id=${id} rows="1" ?required=${isRequired} placeholder=${preset || hint}
    .value=${live(value)}></textarea>`;
}

/** @param {string} name @param {Map<string, string>} values */
function fileButton(name, values) {
  const choose = async () => {
    const files = await pickFiles({});
    attach(files);
    if (files.length > 0) values.set(name, files[0].name);
  };
  return html`<button type="button" aria-label="Choose ${name}" @click=${action(choose)}>Choose…</button>`;
}

/** Its one type apart from null, if it has just one. @param {Schema} schema */
function typeOf({ type = [] }) {
  const types = [type].flat().filter((name) => name !== "null");
  return types.length === 1 ? types[0] : undefined;
}

/** @param {Schema} schema */
const choicesOf = (schema) => schema.enum ?? (typeOf(schema) === "boolean" ? [true, false] : null);

/** @param {unknown} value */
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** @param {string} name @param {Schema} schema @param {string} text */
function parse(name, schema, text) {
  const type = typeOf(schema);
  const choices = choicesOf(schema);
  if (choices) return choices.find((choice) => asText(choice) === text);
  if (type === "string") return text;
  if (type === "integer" || type === "number") return Number(text);
  try {
    return JSON.parse(text);
  } catch {
    // A parameter of any type takes JSON, or else plain text.
    if (!type) return text;
    throw new Error(`\`${name}\` must be a JSON ${type}`);
  }
}
