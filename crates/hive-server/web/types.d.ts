// The parts of the server's answers that the dashboard reads.

export type Role = "node" | "read" | "run" | "publish" | "admin";

export interface Reason {
  kind?: string;
  message: string;
  hint?: string | null;
}

export interface Task {
  id: string;
  created: string;
  kind: "run" | "plan" | "chat" | "response";
  title: string;
  message?: string | null;
  previous?: string | null;
  status: string;
  result: Result | null;
  error: Reason | null;
  warnings: string[];
}

export interface Result {
  text?: string;
  mode?: "model" | "direct";
  ending?: string;
  activated?: string[];
  tool_calls?: ToolCall[];
  files?: (string | null)[];
  usage?: { total_tokens: number };
}

export interface ToolCall {
  name: string;
  arguments: unknown;
  /** Missing until the call has ended. */
  result?: string;
  failed?: boolean;
}

/** Which of the optional fields it has depends on `event`. */
export interface ServerEvent extends Partial<ToolCall> {
  event: string;
  task: string | null;
  status?: string;
  text?: string;
  skill?: string;
  message?: string;
  reason?: string;
  step?: string;
  node?: string | null;
}

export interface Approval {
  id: string;
  task: string | null;
  skill: string;
  command: string[];
  stdin: string;
  level: string;
  grants: string[];
}

export interface Report {
  error: string | null;
  steps: Step[];
  outputs: Record<string, unknown>;
  root_causes: { node: string; detected_at: string; check: string; evidence: string }[];
  repairs: { node: string; action: string; change: string; stands: boolean; result: string }[];
  escalations: { node: string; check: string; reason: string; needs_approval: boolean }[];
}

export interface Step {
  node: string;
  state: string;
  after: string[];
  attempts: {
    number: number;
    skill: string;
    checks: { check: string; passed: boolean; evidence: string | null }[];
  }[];
}

export interface Summary {
  name: string;
  description: string;
  version: string | null;
  tags: string[];
}

export interface Skill extends Summary {
  versions: string[];
  judgement: { verdict: string; trust: string; approved: boolean; findings: Finding[] };
  permissions: Record<string, boolean | string[] | null> | null;
  intents: Intent[];
  files?: string[] | null;
  body?: string | null;
}

export interface Finding {
  file: string;
  line: number;
  severity: string;
  message: string;
}

export interface Intent {
  name: string;
  description: string;
  effect: string;
  params: Schema | null;
}

export interface Schema {
  $ref?: string;
  type?: string | string[];
  format?: string;
  description?: string;
  enum?: unknown[];
  default?: unknown;
  minimum?: number;
  maximum?: number;
  properties?: Record<string, Schema>;
  required?: string[];
}

export interface Routing {
  prompt_tokens: number;
  tokens_with_all_skills: number;
  activated: string[];
  warnings?: string[];
  reasons?: {
    name: string;
    description: string;
    score: number;
    needed: number | null;
    state: string;
    words: { text: string; field: string; score: number }[];
    refusal: string | null;
  }[];
}

export interface Status {
  workspace: string;
  role: Role;
  models: unknown[];
  skills: number;
  running: number;
  store: string;
  disk: string;
  standings: {
    skill: string;
    loans: number;
    calls: number;
    health: number | null;
    retired: string | null;
  }[];
  plans: {
    runs: Record<string, number>;
    repairs: Record<string, { tried: number; stood: number }>;
  };
}

export interface DayOfUsage {
  day: string;
  tasks: number;
  prompt_tokens: number;
  completion_tokens: number;
}

/** One method of one path in openapi.json. */
export interface Operation {
  tags: string[];
  summary: string;
  description?: string;
  security?: { token: string[] }[];
  parameters?: {
    name: string;
    in: string;
    required: boolean;
    schema: Schema;
    description?: string;
  }[];
  requestBody?: { content: Content };
  responses: Record<string, { description: string; content?: Content }>;
}

export type Content = Record<string, { schema?: Schema }>;
