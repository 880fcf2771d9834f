import { register } from "./callbacks.js";
import { Conversation } from "./conversation.js";
import { fromEngine } from "./keys.js";
import { Remote } from "./native.js";
import { type Callback, checked, events, perform, type Target } from "./operation.js";
import type {
  Change,
  Event,
  History,
  Judgement,
  Match,
  Outcome,
  Plan,
  PlanReport,
  Skill,
} from "./results.js";
import type { Cancellable, Path, PlanOptions, Request, Settings } from "./settings.js";
import { Workbench } from "./workbench.js";

/** The engine. It can serve many requests at once. */
export class Hive {
  readonly #target: Target;

  private constructor(target: Target) {
    if (!(target?.remote instanceof Remote)) {
      throw new TypeError("an engine is made with `await Hive.open(settings)`");
    }
    this.#target = target;
  }

  /**
   * Opens an engine with the keys of hive.yaml. Scripts are on, and confined.
   *
   * With no word of where the skills are, it has those that the `hive` program would find.
   */
  static async open(settings: Settings = {}): Promise<Hive> {
    const callbacks = new Map<number, Callback>();
    const given = await register(checked("settings", settings), callbacks);
    return new Hive(await made({ callbacks }, "open", given));
  }

  /** An engine for one tenant: this one's skills and settings, with its own on top. */
  async workspace(name: string, settings: Settings = {}): Promise<Hive> {
    const callbacks = new Map(this.#target.callbacks);
    const given = await register(checked("settings", settings), callbacks);
    return new Hive(await made({ ...this.#target, callbacks }, "workspace", { ...given, name }));
  }

  /** Answers a request: with the model if there is one, and otherwise with the best intent. */
  run(message: string, request: Request = {}): Promise<Outcome> {
    return this.#call("run", { message }, request);
  }

  /** The same run, event by event. Leaving the loop ends it. */
  async *stream(message: string, request: Request = {}): AsyncGenerator<Event, void> {
    const run = events(this.#target, "stream", { ...checked("request", request), message });
    try {
      for (;;) {
        const next = await run.next();
        if (next.done) return yield { type: "finished", outcome: fromEngine(next.value) };
        const { event: type, ...fields } = fromEngine<{ event: string }>(next.value);
        yield { type, ...fields } as Event;
      }
    } finally {
      await run.return(undefined);
    }
  }

  /** Starts a conversation, or goes on with one that was stored. */
  conversation(history: History = {}): Conversation {
    return new Conversation(this, history);
  }

  /** Routes a request and opens a sandbox for it, for a loop of your own. It asks no model. */
  workbench(message?: string, request?: Request): Promise<Workbench>;
  workbench(request: Request): Promise<Workbench>;
  async workbench(message: string | Request = "", request: Request = {}): Promise<Workbench> {
    if (typeof message === "object") return this.workbench("", checked("request", message));
    const given = { ...checked("request", request), message };
    return new Workbench(await made(this.#target, "workbench", given), message);
  }

  /** The best skills for a query, best first. The default limit is 5. */
  search(query: string, options: { limit?: number } = {}): Promise<Match[]> {
    return this.#call("search", { query }, options);
  }

  /** All the skills that can be used. */
  skills(): Promise<Skill[]> {
    return this.#call("skills");
  }

  /** Looks for added, edited and removed skills. */
  async reload(): Promise<void> {
    await this.#call("reload");
  }

  /** Installs a skill's packages now, so that its first script need not wait for them. */
  async prepare(name: string, options: Cancellable = {}): Promise<void> {
    await this.#call("prepare", { name }, options);
  }

  /** Judges each skill in these folders or archives, as one from outside. */
  scan(...paths: Path[]): Promise<(Judgement & { path: string })[]> {
    return this.#call("scan", { paths });
  }

  /** Scans and installs a source's skills. One that is not allowed is `held`. */
  install(
    source: Path,
    options: Cancellable & { names?: string[]; force?: boolean } = {},
  ): Promise<Change[]> {
    return this.#call("install", { source }, options);
  }

  /** Takes the newest content of these installed skills, or with none of all. */
  update(
    names: string[] = [],
    options: Cancellable & { acceptPermissions?: boolean } = {},
  ): Promise<Change[]> {
    return this.#call("update", { names }, options);
  }

  /** Removes installed skills. */
  remove(names: string[], options: { force?: boolean } = {}): Promise<Change[]> {
    return this.#call("remove", { names }, options);
  }

  /** Installs exactly what hive.lock lists, as `hive sync` does. */
  installLocked(options: Cancellable = {}): Promise<Change[]> {
    return this.#call("sync", {}, options);
  }

  /** Lifts the verdict on exactly this content, and finishes an install that it held back. */
  approve(name: string, digest: string): Promise<Change[]> {
    return this.#call("approve", { name, digest });
  }

  /** Has the model write a plan, and does not run it. */
  async writePlan(message: string, request: Request = {}): Promise<Plan> {
    const given = { ...checked("request", request), message };
    return (await perform(this.#target, "write_plan", given)) as Plan;
  }

  /** Refuses a plan that could not run here, and gives its warnings. */
  checkPlan(plan: Plan | Path, options: PlanOptions = {}): Promise<string[]> {
    return this.#call("check_plan", { plan }, options);
  }

  /** Runs a plan, or the one in a file. A step that fails is in the report. */
  runPlan(plan: Plan | Path, options: PlanOptions = {}): Promise<PlanReport> {
    return this.#call("run_plan", { plan }, options);
  }

  /** Goes on with a run. A step that may have had its effect runs again only if `approved`. */
  resumePlan(id: string, options: Cancellable & { approved?: string[] } = {}): Promise<PlanReport> {
    return this.#call("resume_plan", { id }, options);
  }

  /** All that is known of a run so far. */
  planReport(id: string): Promise<PlanReport> {
    return this.#call("plan_report", { id });
  }

  /** Ends the connections to MCP servers. A later run connects again. */
  async close(): Promise<void> {
    await this.#call("close");
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  async #call<T>(method: string, given: object = {}, options: object = {}): Promise<T> {
    const all = { ...checked("options", options), ...given };
    return fromEngine(await perform(this.#target, method, all));
  }
}

async function made(
  owner: Target,
  method: string,
  given: Record<string, unknown>,
): Promise<Target & { remote: Remote }> {
  const number = (await perform(owner, method, given)) as number;
  return { remote: new Remote(number), callbacks: owner.callbacks };
}
