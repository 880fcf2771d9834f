// Renders openapi.json.

/** @import { Content, Operation, Schema } from "./types.js" */

import { html, nothing, render } from "./core/lit.js";
import { badge, code, quiet, table } from "./parts/widgets.js";

/**
 * @type {{ info: { description: string }, paths: Record<string, Record<string, Operation>>,
 *   components: { schemas: Record<string, Schema> } }}
 */
const { info, paths, components } = await (await fetch("openapi.json")).json();

/** @param {Schema} [schema] */
const resolve = (schema = {}) => components.schemas[schema.$ref?.split("/").pop() ?? ""] ?? schema;

/** @param {Schema} schema */
function typeOf(schema) {
  const { enum: values, type = "any" } = resolve(schema);
  return (values ?? [type].flat().filter((name) => name !== "null")).join(" | ");
}

/** @param {string} name @param {boolean} isRequired */
const fieldName = (name, isRequired) => code(isRequired ? name : `${name}?`);

/** @param {string} title @param {Content} [content] */
function fields(title, content) {
  const { properties = {}, required = [] } = resolve(content?.["application/json"]?.schema);
  const rows = Object.entries(properties).map(([name, field]) => [
    fieldName(name, required.includes(name)),
    typeOf(field),
    field.description,
  ]);
  return table(title, ["Field", "Type", ""], rows);
}

/** @param {{ path: string, method: string, operation: Operation }} route */
function describe({ path, method, operation }) {
  const { summary, description, security, requestBody, responses } = operation;
  const answers = Object.entries(responses).filter(([status]) => status !== "default");
  const statuses = answers.map(([status, answer]) => [status, answer.description]);
  const parameters = (operation.parameters ?? []).map((parameter) => [
    fieldName(parameter.name, parameter.required),
    parameter.in,
    typeOf(parameter.schema),
    parameter.description,
  ]);
  const role = security?.[0]?.token[0];
  return html`<details class="card route">
    <summary>${badge(method, method.toUpperCase())} ${code(path)} ${summary}</summary>
    ${description ? html`<p>${description}</p>` : nothing}
    ${quiet(role ? `It needs a token with the role ${role}.` : "It needs no token.")}
    ${table("Parameters", ["Name", "In", "Type", ""], parameters)}
    ${fields("Body", requestBody?.content)}
    ${table("Answers", ["Status", ""], statuses)}
    ${fields("Answer", answers[0]?.[1].content)}
  </details>`;
}

const routes = Object.entries(paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ path, method, operation })),
);
const groups = [...Map.groupBy(routes, (route) => route.operation.tags[0])];
render(
  html`<p>${info.description}</p>
    ${groups.map(([tag, members]) => html`<h3>${tag}</h3>${members.map(describe)}`)}`,
  document.querySelector("main") ?? document.body,
);
