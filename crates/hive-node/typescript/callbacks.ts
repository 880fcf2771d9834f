/** Your own functions as tools, models and approvers. The engine knows each by a number. */

import { randomUUID } from "node:crypto";
import { fromEngine, isObject, mapValues, toEngine } from "./keys.js";
import { askLanguageModel, isLanguageModel } from "./language-model.js";
import type { Approval, Prompt, ToolReply } from "./messages.js";
import { type Callback, checked } from "./operation.js";
import type { Model, ModelFunction, Settings, Tool } from "./settings.js";

interface StandardSchema {
  validate(value: unknown): { value?: unknown; issues?: { message: string }[] };
  jsonSchema?: { input(options: { target: string }): object };
}

let registered = 0;

/** The settings as the engine takes them. Their functions are added to `callbacks`. */
export async function register(
  { model, models, tools, approver, ...plain }: Settings,
  callbacks: Map<number, Callback>,
): Promise<Record<string, unknown>> {
  const number = (callback: Callback) => {
    callbacks.set(++registered, callback);
    return registered;
  };
  const named: Record<string, Model> = {};
  const customModels: Record<string, object> = {};
  const all = {
    ...checked("models", models ?? {}),
    ...(model !== undefined && { default: model }),
  };
  for (const [alias, entry] of Object.entries(all)) {
    const own = ownModel(entry);
    if (own) customModels[alias] = { ...own, callback: number(own.callback) };
    else named[alias] = entry;
  }
  const specs = [];
  for (const [name, tool] of Object.entries(checked("tools", tools ?? {}))) {
    specs.push({ ...(await spec(name, tool)), callback: number(toolCallback(tool)) });
  }
  return {
    ...withEngineKeys({ ...plain, models: (model ?? models) === undefined ? undefined : named }),
    folder: process.cwd(),
    customModels,
    tools: tools && specs,
    approver: approver === undefined ? undefined : number(approverCallback(approver)),
  };
}

/** Aliases, servers and skills have names of the user's own, which stay. */
function withEngineKeys(settings: Settings): Record<string, unknown> {
  const each = <T>(entries: Record<string, T> | undefined, convert: (entry: T) => unknown) =>
    isObject(entries) ? mapValues(entries, convert) : entries;
  const { loading } = settings;
  return toEngine({
    ...settings,
    admission: toEngine(settings.admission),
    loading: toEngine(
      loading?.embedder ? { ...loading, embedder: toEngine(loading.embedder) } : loading,
    ),
    mcp: each(settings.mcp, toEngine),
    models: each(settings.models, toEngine),
    scripts: toEngine(settings.scripts),
    workspaces: each(settings.workspaces, (inner) => inner && withEngineKeys(inner)),
  });
}

function ownModel(
  entry: unknown,
): { name: string; vision: boolean; callback: Callback } | undefined {
  if (typeof entry === "function") {
    return { name: "custom:node", vision: false, callback: modelCallback(entry as ModelFunction) };
  }
  if (isLanguageModel(entry)) {
    const callback = modelCallback((prompt, context) => askLanguageModel(entry, prompt, context));
    return { name: `${entry.provider}:${entry.modelId}`, vision: true, callback };
  }
  if (!isObject(entry)) return undefined;
  const inner = ownModel(entry.model);
  return inner && { ...inner, vision: Boolean(entry.vision ?? inner.vision) };
}

function modelCallback(model: ModelFunction): Callback {
  return async (prompt, context) => {
    const reply = await model(fromEngine<Prompt>(prompt), context);
    if (typeof reply === "string") return { text: reply };
    if (!isObject(reply)) throw new TypeError("model: it returned neither a string nor a reply");
    return toEngine({ ...reply, usage: toEngine(reply.usage) });
  };
}

async function spec(name: string, tool: Tool): Promise<object> {
  if (typeof tool?.execute !== "function" || !tool.inputSchema) {
    throw new TypeError(`tools.${name}: expected an object with \`inputSchema\` and \`execute\``);
  }
  for (const key of ["needsApproval", "toModelOutput"]) {
    if (Reflect.get(tool, key))
      throw new TypeError(`tools.${name}.${key}: Hive's loop cannot honour it`);
  }
  const standard = standardSchema(tool);
  if (standard && !standard.jsonSchema) {
    throw new TypeError(`tools.${name}.inputSchema: this library's version gives no JSON Schema`);
  }
  const parameters =
    standard?.jsonSchema?.input({ target: "draft-2020-12" }) ??
    (await (tool.inputSchema as { jsonSchema?: object }).jsonSchema) ??
    tool.inputSchema;
  const description = typeof tool.description === "string" ? tool.description : name;
  return { name, description, parameters };
}

function standardSchema(tool: Tool): StandardSchema | undefined {
  return (tool.inputSchema as { "~standard"?: StandardSchema })["~standard"];
}

function toolCallback(tool: Tool): Callback {
  return async (input, { signal }) => {
    // A library's schema may have defaults and rules that JSON Schema lacks.
    const read = (await standardSchema(tool)?.validate(input)) ?? { value: input };
    if (read.issues) return { text: read.issues.map((it) => it.message).join("; "), failed: true };
    const options = { abortSignal: signal, toolCallId: randomUUID(), messages: [] };
    let result = await tool.execute?.(read.value, options);
    // A tool of the AI SDK may yield early results, and then its last.
    if (isObject(result) && Symbol.asyncIterator in result) {
      for await (const piece of result as AsyncIterable<unknown>) result = piece;
    }
    if (isReply(result)) {
      return { ...result, media: result.media?.map((item) => ({ ...item, tokens: 0 })) };
    }
    return {
      text: typeof result === "string" ? result : JSON.stringify(result ?? null),
      failed: false,
    };
  };
}

function isReply(result: unknown): result is ToolReply {
  return (
    isObject(result) &&
    typeof result.text === "string" &&
    typeof result.failed === "boolean" &&
    Object.keys(result).every((key) => ["text", "failed", "media"].includes(key))
  );
}

function approverCallback(approver: NonNullable<Settings["approver"]>): Callback {
  if (typeof approver !== "function") throw new TypeError("approver: expected a function");
  return async (approval: Approval) => {
    const answer = await approver(approval);
    if (typeof answer !== "boolean") throw new TypeError("approver: it must return true or false");
    return answer;
  };
}
