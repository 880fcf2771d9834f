/**
 * Hive in Vercel's AI SDK.
 *
 * ```ts
 * await generateText({ model, prompt, instructions: bench.instructions, tools: tools(bench) });
 * ```
 */

import { jsonSchema, type ToolSet, tool } from "ai";
import type { ToolReply } from "./messages.js";
import { Workbench } from "./workbench.js";

export { sandbox } from "./sandbox.js";

/** A workbench's tools, for `generateText`, `streamText` or an agent. */
export function tools(bench: Workbench): ToolSet {
  if (!(bench instanceof Workbench))
    throw new TypeError("bench: expected what `await hive.workbench()` gives");
  const entries = bench.tools.map(({ name, description, parameters, call }) => [
    name,
    tool({
      description,
      inputSchema: jsonSchema<unknown>(parameters),
      // A strict schema has no optional parameters.
      strict: false,
      execute: (input, { abortSignal }) => call(input, { signal: abortSignal }),
      toModelOutput: ({ output }) => forModel(output),
    }),
  ]);
  return Object.fromEntries(entries);
}

function forModel({ text, failed, media = [] }: ToolReply) {
  if (media.length === 0) return { type: failed ? "error-text" : "text", value: text } as const;
  const files = media.map(
    ({ name, type, data }) =>
      ({ type: "file", filename: name, mediaType: type, data: { type: "data", data } }) as const,
  );
  return { type: "content" as const, value: [{ type: "text" as const, text }, ...files] };
}
