/** One call of the engine. It only sends messages, so a callback's exception never leaves JavaScript. */

import { type Failure, toError, withOwnKeys } from "./errors.js";
import { encode, isObject, toEngine } from "./keys.js";
import { type Remote, runtime } from "./native.js";

export interface CallbackContext {
  /** Aborted when the answer is no longer wanted. */
  signal: AbortSignal;
  /** Sends more of a model's text. */
  onText(text: string): void;
}

export type Callback = (input: never, context: CallbackContext) => Promise<unknown>;

/** A model's failure, which Hive may try again or hand to the fallback. */
export class ModelFailure extends Error {
  constructor(
    override readonly cause: Error,
    readonly retryAfter: number | undefined,
  ) {
    super(cause.message);
  }
}

interface Message {
  event?: unknown;
  question?: number;
  callback?: number;
  input?: unknown;
  withdrawn?: number;
  result?: unknown;
  error?: Failure;
  warnings?: string[];
}

export interface Target {
  remote?: Remote;
  callbacks: ReadonlyMap<number, Callback>;
}

/** The call's events, and then its result. Leaving it early ends its scripts. */
export async function* events(
  target: Target,
  method: string,
  { signal, ...given }: { signal?: AbortSignal; [name: string]: unknown },
): AsyncGenerator<unknown, unknown> {
  if (signal !== undefined && !(signal instanceof AbortSignal)) {
    throw new TypeError("signal: expected an AbortSignal");
  }
  signal?.throwIfAborted();
  const call = runtime().start(target.remote?.number ?? 0, method, encode(toEngine(given)));
  const answering = new Map<number, AbortController>();
  let thrown: { error: unknown } | undefined;
  let modelError: Error | undefined;
  const fail = (error: unknown) => {
    thrown ??= { error };
    call.cancel();
  };
  const abort = () => fail(signal?.reason);

  const answer = async (question: number, { callback, input }: Message) => {
    const controller = new AbortController();
    answering.set(question, controller);
    const reply = (content: object) => call.answer(question, encode(content));
    const context = { signal: controller.signal, onText: (text: string) => reply({ text }) };
    try {
      reply({ value: await target.callbacks.get(callback ?? -1)?.(input as never, context) });
      answering.delete(question);
    } catch (error) {
      if (controller.signal.aborted) return;
      if (!(error instanceof ModelFailure)) return fail(error);
      modelError = error.cause;
      reply({ error: { message: error.message, retry_after: error.retryAfter } });
    }
  };

  signal?.addEventListener("abort", abort);
  let message: Message = {};
  try {
    while (!message.warnings) {
      message = JSON.parse(await runtime().next(call));
      if (message.question !== undefined) void answer(message.question, message);
      if (message.withdrawn !== undefined) answering.get(message.withdrawn)?.abort();
      if (message.event && !thrown) yield message.event;
    }
  } finally {
    signal?.removeEventListener("abort", abort);
    call.cancel();
    for (const controller of answering.values()) controller.abort();
    while (!message.warnings) message = JSON.parse(await runtime().next(call));
  }
  for (const warning of message.warnings) process.emitWarning(withOwnKeys(warning), "HiveWarning");
  if (
    thrown &&
    message.result !== undefined &&
    ["open", "workspace", "workbench"].includes(method)
  ) {
    runtime().release(message.result as number);
  }
  if (thrown) throw thrown.error;
  if (message.error) throw (message.error.kind === "model" && modelError) || toError(message.error);
  return message.result;
}

export async function perform(
  target: Target,
  method: string,
  given: Record<string, unknown> = {},
): Promise<unknown> {
  const messages = events(target, method, given);
  for (;;) {
    const next = await messages.next();
    if (next.done) return next.value;
  }
}

/** Spreading a string or a list would give keys that name nothing. */
export function checked<T extends object>(name: string, options: T): T {
  if (!isObject(options)) throw new TypeError(`${name}: expected an object`);
  return options;
}
