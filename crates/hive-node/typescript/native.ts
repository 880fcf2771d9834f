/** The engine's threads. The crate hive-binding describes the messages. */

import { createRequire } from "node:module";

export interface NativeCall {
  answer(question: number, reply: string): void;
  cancel(): void;
}

interface Runtime {
  start(target: number, method: string, json: string): NativeCall;
  next(call: NativeCall): Promise<string>;
  describe(workbench: number): string;
  release(target: number): void;
  shutDown(): void;
}

const native: { Runtime: new () => Runtime } = createRequire(import.meta.url)("./hive.node");
let started: Runtime | undefined;

export function runtime(): Runtime {
  if (!started) {
    started = new native.Runtime();
    process.once("exit", () => started?.shutDown());
  }
  return started;
}

const collected = new FinalizationRegistry((number: number) => runtime().release(number));

/** An engine or a workbench, which is let go of when this is collected. */
export class Remote {
  constructor(readonly number: number) {
    collected.register(this, number);
  }
}
