/** Speaks to a model of Vercel's AI SDK through its provider interface, so that `ai` need not be there. */

import { isObject } from "./keys.js";
import type { Media, Message, Prompt, Reply } from "./messages.js";
import { type CallbackContext, ModelFailure } from "./operation.js";
import type { LanguageModel } from "./settings.js";

/** A part of an answer, or of its stream. */
interface Part {
  type: string;
  id?: string;
  text?: string;
  delta?: string;
  toolCallId?: string;
  toolName?: string;
  input?: string;
  providerExecuted?: boolean;
  providerMetadata?: object;
  error?: unknown;
}

interface Answer {
  content: Part[];
  finishReason?: string | { unified: string };
  /** In version 2 of the interface these are numbers. */
  usage?: {
    inputTokens?: number | { total?: number; cacheRead?: number };
    outputTokens?: number | { total?: number };
    cachedInputTokens?: number;
  };
}

/** What the provider must be sent back, such as signed reasoning. */
interface State {
  provider: string;
  content: object[];
}

export function isLanguageModel(model: unknown): model is LanguageModel {
  if (!isObject(model) || typeof model.doGenerate !== "function") return false;
  if (["v2", "v3", "v4"].includes(String(model.specificationVersion))) return true;
  throw new TypeError("model: this one is of an AI SDK whose version is not 5, 6 or 7");
}

export async function askLanguageModel(
  model: LanguageModel,
  prompt: Prompt,
  { signal, onText }: CallbackContext,
): Promise<Reply> {
  const tools = prompt.tools.map(({ parameters, ...tool }) => ({
    type: "function",
    ...tool,
    inputSchema: parameters,
    // A strict schema has no optional parameters.
    strict: false,
  }));
  const options = {
    prompt: [{ role: "system", content: prompt.system }, ...messages(model, prompt.messages)],
    tools: tools.length > 0 ? tools : undefined,
    maxOutputTokens: prompt.maxTokens ?? undefined,
    temperature: prompt.temperature ?? undefined,
    reasoning: prompt.reasoningEffort ?? undefined,
    abortSignal: signal,
  } as never;
  try {
    if (!prompt.streamed) return reply(model, (await model.doGenerate(options)) as Answer);
    const { stream } = (await model.doStream(options)) as { stream: AsyncIterable<Part> };
    return reply(model, await gather(stream, onText));
  } catch (error) {
    if (!(error instanceof Error && "isRetryable" in error)) throw error;
    const headers = (error as { responseHeaders?: Record<string, string> }).responseHeaders;
    const wait = Number(headers?.["retry-after"]) || 0;
    throw new ModelFailure(error, error.isRetryable ? wait : undefined);
  }
}

function messages(model: LanguageModel, all: Message[]): object[] {
  const file = ({ name, type, data }: Media) => ({
    type: "file",
    filename: name,
    mediaType: type,
    data: model.specificationVersion === "v4" ? { type: "data", data } : data,
  });
  const sent: object[] = [];
  let files: object[] = [];
  for (const [position, message] of all.entries()) {
    const text = message.text ? [{ type: "text", text: message.text }] : [];
    if (message.role === "user") {
      sent.push({ role: "user", content: [...text, ...message.media.map(file)] });
    } else if (message.role === "assistant") {
      const state = message.providerState as State | null;
      const calls = message.toolCalls.map((call) => ({
        type: "tool-call",
        toolCallId: call.id,
        toolName: call.name,
        input: isObject(call.arguments) ? call.arguments : {},
      }));
      const content = state?.provider === model.provider ? state.content : [...text, ...calls];
      sent.push({ role: "assistant", content });
    } else {
      const output = { type: message.failed ? "error-text" : "text", value: message.text };
      const { id: toolCallId, name: toolName } = message.call;
      sent.push({ role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output }] });
      files.push(...message.media.map(file));
    }
    // Not every provider takes a file in a tool's result, and none takes a user's turn between two.
    if (files.length > 0 && all[position + 1]?.role !== "tool") {
      sent.push({ role: "user", content: files });
      files = [];
    }
  }
  return sent;
}

async function gather(
  stream: AsyncIterable<Part>,
  onText: (text: string) => void,
): Promise<Answer> {
  const answer: Answer = { content: [], finishReason: "error" };
  const open = new Map<string, Part>();
  for await (const part of stream) {
    const [, type, phase] = /^(text|reasoning)-(start|delta|end)$/.exec(part.type) ?? [];
    if (part.type === "error") throw part.error;
    if (part.type === "finish") Object.assign(answer, part);
    if (part.type === "tool-call") answer.content.push(part);
    if (!type) continue;
    let whole = open.get(`${type} ${part.id}`);
    if (!whole || phase === "start") {
      whole = { type, text: "" };
      open.set(`${type} ${part.id}`, whole);
      answer.content.push(whole);
    }
    whole.text += part.delta ?? "";
    whole.providerMetadata = part.providerMetadata ?? whole.providerMetadata;
    if (type === "text" && part.delta) onText(part.delta);
  }
  return answer;
}

function reply(model: LanguageModel, { content, finishReason, usage = {} }: Answer): Reply {
  const reason = typeof finishReason === "object" ? finishReason.unified : finishReason;
  const toolCalls: NonNullable<Reply["toolCalls"]> = [];
  const kept: object[] = [];
  let text = "";
  for (const {
    type,
    toolCallId,
    toolName,
    providerMetadata: providerOptions,
    ...part
  } of content) {
    if (type === "tool-call" && !part.providerExecuted) {
      const input = parsed(part.input);
      toolCalls.push({ id: toolCallId, name: toolName ?? "", arguments: input });
      kept.push({
        type,
        toolCallId,
        toolName,
        input: isObject(input) ? input : {},
        providerOptions,
      });
    } else if (type === "reasoning" || (type === "text" && part.text)) {
      text += type === "text" ? part.text : "";
      kept.push({ type, text: part.text, providerOptions });
    }
  }
  const { inputTokens: input, outputTokens: output } = usage;
  const hasState = content.some((part) => part.type === "reasoning" || part.providerMetadata);
  return {
    text,
    toolCalls,
    cutShort: ["length", "content-filter", "error", "interrupted"].includes(reason ?? ""),
    usage: {
      promptTokens: typeof input === "object" ? input.total : input,
      cachedTokens: typeof input === "object" ? input.cacheRead : usage.cachedInputTokens,
      completionTokens: typeof output === "object" ? output.total : output,
    },
    providerState: hasState
      ? ({ provider: model.provider, content: kept } satisfies State)
      : undefined,
  };
}

/** Arguments that are not JSON stay text, and the model is told. */
export function parsed(input: string | undefined): unknown {
  try {
    return JSON.parse(input || "{}");
  } catch {
    return input;
  }
}
