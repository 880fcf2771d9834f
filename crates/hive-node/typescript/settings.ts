/** The options of an engine and of a request. The engine itself checks their values. */

import type { Approval, JsonSchema, Prompt, Reply, ToolReply, ToolSpec } from "./messages.js";
import type { History } from "./results.js";

/** A path, or a `file:` URL. */
export type Path = string | URL;
type BySkill<T> = T[] | Record<string, T[]>;
type MaybePromise<T> = T | PromiseLike<T>;

export interface Cancellable {
  /** Ends the call and its scripts. The call then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** A function of yours for Hive's model to call. It runs unconfined. A tool of the AI SDK is one. */
export interface Tool {
  description?: unknown;
  /** A JSON Schema, or a schema of a library such as Zod. */
  inputSchema: JsonSchema | object;
  /** A string or a {@link ToolReply} is sent as it is, and anything else as JSON. */
  // biome-ignore lint/suspicious/noExplicitAny: the schema decides the type of the input
  execute?: (input: any, options: any) => MaybePromise<string | ToolReply | unknown>;
}

export type ModelFunction = (
  prompt: Prompt,
  context: { signal: AbortSignal; onText(text: string): void },
) => MaybePromise<string | Reply>;

/** A model of Vercel's AI SDK, from its version 5. */
export interface LanguageModel {
  readonly specificationVersion: "v2" | "v3" | "v4";
  readonly provider: string;
  readonly modelId: string;
  doGenerate(options: never): PromiseLike<unknown>;
  doStream(options: never): PromiseLike<unknown>;
}

/** A name such as `openai:gpt-5.6`, an entry of hive.yaml's `models`, or a model of your own. */
export type Model =
  | string
  | { model: string; [key: string]: unknown }
  | ModelFunction
  | LanguageModel
  | { model: ModelFunction | LanguageModel; vision: boolean };

export interface Scripts {
  enabled?: boolean;
  level?: "basic" | "strict" | "sandbox";
  backend?: "bubblewrap" | "gvisor" | "docker" | "podman";
  image?: string;
  allowedRuntimes?: string[];
  timeout?: number;
  cpuTime?: number;
  memory?: number;
  disk?: number;
  maxProcesses?: number;
  maxFileSize?: number;
  maxOutput?: number;
  requireApproval?: boolean;
  preflight?: boolean;
  commands?: boolean;
  install?: "never" | "prebuilt" | "any";
  installTimeout?: number;
  packages?: Record<string, string[]>;
  allowRead?: BySkill<Path>;
  allowWrite?: BySkill<Path>;
  allowEnv?: BySkill<string>;
  allowNet?: boolean | Record<string, boolean>;
  allowHosts?: BySkill<string>;
  secrets?: BySkill<string>;
}

export interface Loading {
  strategy?: "progressive" | "eager" | "lazy";
  matcher?: "bm25" | "keyword";
  embedder?: string | Record<string, unknown>;
  storeIndex?: boolean;
  reloadEvery?: number;
  maxActivatedSkills?: number;
  activatedTokens?: number;
  cacheSize?: number;
  shortlistSkills?: number;
  shortlistTokens?: number;
}

/** The keys of hive.yaml in camel case, after those that only a program has. Times are in seconds. */
export interface Settings {
  /** Short for `models: { default: … }`. */
  model?: Model;
  tools?: Record<string, Tool>;
  /** Asked before each script that needs approval, and each package that no skill names. */
  approver?: (approval: Approval) => MaybePromise<boolean>;
  /** A hive.yaml, over which the other keys go. */
  config?: Path;
  /** The folder whose `.agents/skills` and `hive.lock` hold the installed skills. */
  project?: Path;
  /** The folder for caches and runs, in place of `HIVE_HOME`. */
  home?: Path;
  bundledSkills?: boolean;
  onlySkills?: string[];

  version?: 1;
  skills?: Path[];
  models?: Record<string, Model>;
  scripts?: Scripts;
  loading?: Loading;
  admission?: { trustedKeys?: Path[]; requireSignature?: boolean; rules?: object[] };
  mcp?: Record<string, Record<string, unknown>>;
  workspaces?: Record<string, Settings>;
  systemPrompt?: string;
  modelTimeout?: number;
  modelRetries?: number;
  modelConcurrency?: number;
  maxSteps?: number;
  maxCallDepth?: number;
  maxSkillCalls?: number;
  maxParallelCalls?: number;
  contextTokens?: number;
  maxRunTokens?: number;
  runTimeout?: number;
  retention?: string;
  registries?: Path[];
  follow?: string;
  store?: string;
  temporal?: string;
  github?: string | false;
}

/** What goes with a message. */
export interface Request extends Cancellable {
  /** Copied into the work folder. */
  files?: Path[];
  /** Used in place of a new work folder. */
  workdir?: Path;
  /** Activated in place of those that routing would pick. */
  skills?: string[];
  onlySkills?: string[];
  history?: History;
  intent?: string;
  params?: Record<string, unknown>;
  filesFrom?: Path;
  /** An alias among the engine's `models`. */
  model?: string;
  apiKey?: string;
  baseUrl?: string;
  systemPrompt?: string;
  outputSchema?: JsonSchema;
  maxTokens?: number;
  temperature?: number;
  reasoningEffort?: string;
  contextTokens?: number;
  runTimeout?: number;
  maxRunTokens?: number;
  clientTools?: ToolSpec[];
  continued?: object[];
  clientDriven?: boolean;
}

export interface PlanOptions extends Cancellable {
  files?: Path[];
  workdir?: Path;
  id?: string;
}
