// Renders openapi.json.

import { badge, el, fill, quiet, table } from "./dom.js";

const { info, paths, components } = await (await fetch("openapi.json")).json();

/** @param {any} schema @returns {any} */
const resolve = (schema) => (schema?.$ref ? components.schemas[schema.$ref.split("/").pop()] : schema);

/** @param {any} schema @returns {string} */
const typeOf = (schema) => resolve(schema).enum?.join(" | ") ?? [resolve(schema).type ?? "any"].flat().filter((it) => it !== "null").join(" | ");

/** @param {string} title @param {any} content */
function fields(title, content) {
  const schema = resolve(content?.["application/json"]?.schema);
  const row = ([name, it]) => [el("code", {}, name, !schema.required?.includes(name) && "?"), typeOf(it), it.description];
  return table(title, ["Field", "Type", ""], Object.entries(schema?.properties ?? {}).map(row));
}

/** @param {{ path: string, method: string, operation: any }} route */
function describe({ path, method, operation: { summary, description, security, parameters = [], requestBody, responses } }) {
  const answers = Object.entries(responses).filter(([status]) => status !== "default");
  return el(
    "details.card",
    {},
    el("summary", {}, badge(method, method.toUpperCase()), el("code", {}, path), ` ${summary}`),
    el("p", {}, description),
    quiet(security ? `Needs a token with the role ${security[0].token[0]}.` : "Needs no token."),
    table("Parameters", ["Name", "In", "Type", ""], parameters.map((it) => [el("code", {}, it.name, !it.required && "?"), it.in, typeOf(it.schema), it.description])),
    fields("Body", requestBody?.content),
    table("Answers", ["Status", ""], answers.map(([status, it]) => [status, it.description])),
    fields("Answer", answers[0][1].content),
  );
}

const routes = Object.entries(paths).flatMap(([path, methods]) => Object.entries(methods).map(([method, operation]) => ({ path, method, operation })));
const groups = [...Map.groupBy(routes, (it) => it.operation.tags[0])];
fill(document.querySelector("main"), el("p", {}, info.description), groups.map(([tag, members]) => [el("h3", {}, tag), members.map(describe)]));
