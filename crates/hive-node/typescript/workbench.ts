import { HiveError, withOwnKeys } from "./errors.js";
import { fromEngine } from "./keys.js";
import { parsed } from "./language-model.js";
import type { ToolReply, ToolSpec } from "./messages.js";
import { type Remote, runtime } from "./native.js";
import { checked, events, perform, type Target } from "./operation.js";
import type { History, ScriptReport } from "./results.js";
import type { Cancellable, Path } from "./settings.js";

export interface WorkbenchTool extends ToolSpec {
  call(input: unknown, options?: Cancellable): Promise<ToolReply>;
}

export interface CommandOptions extends Cancellable {
  stdin?: string;
  env?: Record<string, string>;
  /** In seconds. It can only lower `scripts.timeout`. */
  timeout?: number;
  /** The characters of each output to keep, in place of `scripts.maxOutput`. */
  maxOutput?: number;
  /** Whether the report lists the new files, which costs a look at every file in the work folder. */
  listFiles?: boolean;
  /** Gets the first 256 KiB of each output as it is printed. */
  onOutput?: (text: string, stream: "stdout" | "stderr") => void;
}

interface Description {
  instructions: string;
  tools: ToolSpec[];
  activated: string[];
  state: History;
}

/**
 * The skills that are active for one conversation, with their tools and their sandbox.
 *
 * Close it, or declare it with `await using`. Two users should never share one.
 */
export class Workbench {
  readonly #target: Target & { remote: Remote };
  #routed: { message: string; instructions: string };

  /** @internal */
  constructor(target: Target & { remote: Remote }, message: string) {
    this.#target = target;
    this.#routed = { message, instructions: this.instructions };
  }

  /** What to add to your system prompt: the active skills, the user's files and a shortlist. */
  get instructions(): string {
    return this.#describe().instructions;
  }

  /** The tools that go with the instructions. The list never changes. */
  get tools(): WorkbenchTool[] {
    return this.#describe().tools.map((spec) => ({
      ...spec,
      call: (input, options) => this.call(spec.name, input, options),
    }));
  }

  /** The active skills, oldest first. */
  get activated(): string[] {
    return this.#describe().activated;
  }

  /** To store, and to give as `history` later. It keeps the work folder if this had a `history` too. */
  get state(): History {
    return this.#describe().state;
  }

  /** The work folder, in which every command starts. */
  async folder(): Promise<string> {
    return (await perform(this.#target, "folder")) as string;
  }

  /** Routes the user's next message, with its files, and gives the new instructions. */
  async route(message: string, options: { files?: Path[] } = {}): Promise<string> {
    const instructions = (await perform(this.#target, "route", {
      ...checked("options", options),
      message,
    })) as string;
    this.#routed = { message, instructions };
    return instructions;
  }

  /** Routes a message unless it was the last, so that each step of a turn has one prompt. */
  async instructionsFor(message: string): Promise<string> {
    const isRouted = message === "" || message === this.#routed.message;
    return isRouted ? this.#routed.instructions : this.route(message);
  }

  /** Runs a model's call of a tool, whose input may be JSON text. What it could mend is no exception. */
  async call(name: string, input: unknown, options: Cancellable = {}): Promise<ToolReply> {
    const given = { name, arguments: typeof input === "string" ? parsed(input) : (input ?? {}) };
    return fromEngine(
      await perform(this.#target, "call", { ...checked("options", options), ...given }),
    );
  }

  /** Runs a shell line, confined, with the files and the grants of the active skills. */
  async runCommand(command: string, options: CommandOptions = {}): Promise<ScriptReport> {
    const { onOutput, ...given } = checked("options", options);
    const run = events(this.#target, onOutput ? "stream_command" : "run_command", {
      ...given,
      command,
    });
    try {
      for (;;) {
        const next = await run.next();
        if (next.done) return report(next.value);
        const { text, stream } = next.value as { text: string; stream: "stdout" | "stderr" };
        onOutput?.(text, stream);
      }
    } finally {
      await run.return(undefined);
    }
  }

  /** Runs one of a skill's scripts, confined. The arguments pass through no shell. */
  async runScript(
    skill: string,
    script: string,
    args: Path[] = [],
    options: Cancellable = {},
  ): Promise<ScriptReport> {
    const given = { ...checked("options", options), skill, script, args };
    return report(await perform(this.#target, "run_script", given));
  }

  /** Calls a skill's intent, confined. If its script fails, the error is of the kind `script`. */
  async runIntent(
    skill: string,
    intent: string,
    params: Record<string, unknown> = {},
    options: Cancellable = {},
  ): Promise<unknown> {
    const given = { ...checked("options", options), skill, intent, params };
    const result = await perform(this.#target, "run_intent", given);
    const { value, failure } = result as { value?: unknown; failure?: string };
    if (failure !== undefined) throw new HiveError("script", withOwnKeys(failure));
    return value;
  }

  /** The bytes of a file in the work folder, up to 64 MiB. */
  async readFile(path: Path): Promise<Buffer> {
    return Buffer.from((await perform(this.#target, "read_file", { path })) as string, "base64");
  }

  /** Writes a file in the work folder, whole or not at all. */
  async writeFile(path: Path, content: string | Uint8Array): Promise<void> {
    if (typeof content !== "string" && !(content instanceof Uint8Array)) {
      throw new TypeError("content: expected a string or a Uint8Array");
    }
    const encoded = Buffer.from(content).toString("base64");
    await perform(this.#target, "write_file", { path, content: encoded });
  }

  /** Ends its scripts, and gives the files that were made or changed. */
  async close(): Promise<string[]> {
    return (await perform(this.#target, "close")) as string[];
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  #describe(): Description {
    const description = JSON.parse(runtime().describe(this.#target.remote.number));
    if (!description) throw new HiveError("refused", "the workbench is closed");
    return description;
  }
}

function report(result: unknown): ScriptReport {
  const report = fromEngine<ScriptReport>(result);
  return { ...report, hints: report.hints.map(withOwnKeys) };
}
