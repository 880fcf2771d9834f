/**
 * Agent Skills for any application and any model, routed and confined.
 *
 * A {@link Hive} holds the skills. It answers a request with a model of its own, or opens a
 * {@link Workbench} for a loop of yours. `hive-skills/ai-sdk` fits a workbench into Vercel's AI SDK.
 */

export { Conversation } from "./conversation.js";
export { type ErrorKind, HiveError } from "./errors.js";
export { Hive } from "./hive.js";
export type * from "./messages.js";
export type * from "./results.js";
export type * from "./settings.js";
export { type CommandOptions, Workbench, type WorkbenchTool } from "./workbench.js";
