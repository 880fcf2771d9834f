/** What passes between Hive and your own tools, models and approvers. */

export type JsonSchema = Record<string, unknown>;

/** An image or a PDF for a model to look at. */
export interface Media {
  name: string;
  type: string;
  /** In base64. */
  data: string;
}

export interface ToolSpec {
  name: string;
  description: string;
  parameters: JsonSchema;
}

export interface ToolCall {
  id: string;
  name: string;
  arguments: unknown;
}

/** What a tool tells the model. One that has `failed` lets the model try again. */
export interface ToolReply {
  text: string;
  failed: boolean;
  media?: Media[];
}

/** Tokens spent. `promptTokens` includes the cached ones. */
export interface Usage {
  promptTokens: number;
  cachedTokens: number;
  completionTokens: number;
  totalTokens: number;
}

export type Message = { text: string; media: Media[] } & (
  | { role: "user" }
  | { role: "assistant"; toolCalls: ToolCall[]; providerState: unknown }
  | { role: "tool"; call: ToolCall; failed: boolean }
);

/** All that a model is sent for one turn. */
export interface Prompt {
  system: string;
  messages: Message[];
  tools: ToolSpec[];
  maxTokens: number | null;
  temperature: number | null;
  reasoningEffort: string | null;
  /** Whether somebody reads the text as it comes. */
  streamed: boolean;
}

/** A model's turn. Hive gives a call an `id` if it has none. */
export interface Reply {
  text?: string;
  toolCalls?: { id?: string; name: string; arguments: unknown }[];
  usage?: Partial<Usage>;
  cutShort?: boolean;
  /** Any JSON, which comes back in later prompts. */
  providerState?: unknown;
}

/** A script that waits for a yes or a no. */
export interface Approval {
  skill: string;
  command: string[];
  stdin: string;
  level: string;
  /** Lines such as `read /data`. */
  grants: string[];
}
