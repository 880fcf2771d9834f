/** What Hive's calls give back. */

import type { ToolCall, Usage } from "./messages.js";

/** A conversation so far. It is JSON to store, and `{}` starts one. */
export type History = Record<string, unknown>;

export interface ToolUse {
  name: string;
  arguments: unknown;
  result: string;
  failed: boolean;
}

/** What a run came to. Unless `ending` is `answered`, `text` says why there is no answer. */
export interface Outcome {
  text: string;
  mode: "model" | "direct";
  ending:
    | "answered"
    | "out_of_steps"
    | "out_of_tokens"
    | "timed_out"
    | "cancelled"
    | "invalid_output"
    | "cut_short"
    | "intent_failed"
    | "needs_model"
    | "needs_confirmation"
    | "needs_tools";
  activated: string[];
  toolCalls: ToolUse[];
  files: string[];
  usage: Usage;
  warnings: string[];
  pendingCalls: ToolCall[];
  history: History | null;
  /** An intent's result, or the answer that was held to `outputSchema`. */
  value?: unknown;
}

/** Something that happened in a run. The last is `finished`. */
export type Event =
  | { type: "text"; text: string }
  | { type: "skill_activated"; skill: string }
  | ({ type: "tool_started" } & ToolCall)
  | ({ type: "tool_finished" } & ToolUse)
  | { type: "script_output"; skill: string; stream: "stdout" | "stderr"; text: string }
  | { type: "preparing"; step: string }
  | { type: "warning"; message: string }
  | { type: "finished"; outcome: Outcome }
  | {
      type:
        | "delegated"
        | "effect_started"
        | "progress"
        | "retrying"
        | "script_stopped"
        | "skill_called"
        | "skill_retired"
        | "skill_returned"
        | "skill_used"
        | "spent";
      [field: string]: unknown;
    };

/** What came of a script or a command. One that fails is a report, and no exception. */
export interface ScriptReport {
  status: "exited" | "timed_out" | "killed";
  exitCode: number | null;
  stdout: string;
  stderr: string;
  truncated: boolean;
  /** Why it was ended, if it did not exit. */
  reason: string | null;
  /** Which grant or limit may have been in its way. */
  hints: string[];
  files: string[];
  protections: string[];
  /** The whole report, as a model gets it. */
  text: string;
}

export interface Skill {
  name: string;
  description: string;
  version: string | null;
  folder: string;
  intents: string[];
}

/** A skill for a query. Routing activates a `sure` one, and lists a `likely` one. */
export interface Match {
  skill: Skill;
  score: number;
  confidence: "sure" | "likely" | "faint";
}

export interface Finding {
  file: string;
  line: number;
  rule: string;
  severity: string;
  confidence: string;
  message: string;
  excerpt: string;
}

/** What admission makes of a skill's content. */
export interface Judgement {
  verdict: "allow" | "quarantine" | "deny";
  digest: string;
  trust: string;
  findings: Finding[];
}

/** What an install did with one skill. For one that is `held`, `refusal` says why. */
export interface Change {
  name: string;
  version: string | null;
  action: "installed" | "updated" | "unchanged" | "removed" | "held";
  source: string | null;
  digest: string | null;
  path: string | null;
  newPermissions: string[];
  judgement: Judgement | null;
  refusal: { message: string; hint: string | null } | null;
}

/** A plan, with the keys that it has in a file. */
export type Plan = Record<string, unknown>;

export interface PlanReport {
  id: string;
  status: string;
  error: string | null;
  outputs: Record<string, unknown>;
  folder: string;
  files: string[];
  rootCauses: { node: string; detectedAt: string; check: string; evidence: string }[];
  repairs: { node: string; action: string; change: string; stands: boolean; result: string }[];
  escalations: { node: string; evidence: string; reason: string; needsApproval: boolean }[];
  steps: { node: string; state: string; attempts: Record<string, unknown>[] }[];
  markdown: string;
}
