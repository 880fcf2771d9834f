import { camelCase } from "./keys.js";

export type ErrorKind =
  | "config"
  | "not_found"
  | "invalid_input"
  | "invalid_skill"
  | "refused"
  | "unavailable"
  | "model"
  | "context_overflow"
  | "script"
  | "io"
  | "host"
  | "cancelled"
  | "internal";

/** A failure of Hive's. The message ends with the hint, which says what to do next. */
export class HiveError extends Error {
  override readonly name = "HiveError";

  constructor(
    readonly kind: ErrorKind,
    message: string,
    readonly hint?: string,
  ) {
    super(hint ? `${message}; ${hint}` : message);
  }
}

export interface Failure {
  kind: ErrorKind | "argument";
  message: string;
  hint?: string | null;
}

/** A wrong argument is JavaScript's own error. */
export function toError({ kind, message, hint }: Failure): HiveError | TypeError {
  if (kind === "argument") {
    return new TypeError(message.replace(/\b[a-z]+(_[a-z]+)+\b/g, camelCase));
  }
  return new HiveError(kind, message, hint ? withOwnKeys(hint) : undefined);
}

/** A hint names the settings as hive.yaml does. */
export function withOwnKeys(hint: string): string {
  return hint.replace(/`(scripts|loading|admission)\.\w+/g, camelCase);
}
