import type { Hive } from "./hive.js";
import { checked } from "./operation.js";
import type { Event, History, Outcome } from "./results.js";
import type { Request } from "./settings.js";

/** Turns that share their messages, their skills and their work folder, one after another. */
export class Conversation {
  readonly #hive: Hive;

  /** @internal */
  constructor(
    hive: Hive,
    /** JSON. Store it, and give it to `hive.conversation` to go on later. */
    public history: History,
  ) {
    this.#hive = hive;
  }

  async run(message: string, request: Request = {}): Promise<Outcome> {
    const outcome = await this.#hive.run(message, this.#continued(request));
    this.history = outcome.history ?? this.history;
    return outcome;
  }

  async *stream(message: string, request: Request = {}): AsyncGenerator<Event, void> {
    for await (const event of this.#hive.stream(message, this.#continued(request))) {
      if (event.type === "finished") this.history = event.outcome.history ?? this.history;
      yield event;
    }
  }

  #continued(request: Request): Request {
    return { history: this.history, ...checked("request", request) };
  }
}
