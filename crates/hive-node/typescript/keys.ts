/** The engine's keys are in snake case. Keys that are the user's own data stay as they are. */

import { fileURLToPath } from "node:url";

/** Below these keys of a result, all is the user's or a skill's. */
const DATA = new Set([
  "arguments",
  "detail",
  "history",
  "outputs",
  "parameters",
  "provider_state",
  "state",
  "value",
]);

export function camelCase(key: string): string {
  return key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function mapValues<T, U>(
  object: Record<string, T>,
  convert: (value: T, key: string) => U,
): Record<string, U> {
  return Object.fromEntries(Object.entries(object).map(([key, it]) => [key, convert(it, key)]));
}

export function fromEngine<T>(value: unknown): T {
  if (Array.isArray(value)) return value.map(fromEngine) as T;
  if (!isObject(value)) return value as T;
  const entries = Object.entries(value);
  return Object.fromEntries(
    entries.map(([key, inner]) => [camelCase(key), DATA.has(key) ? inner : fromEngine(inner)]),
  ) as T;
}

/** Only the object's own keys. Anything else is left for the engine to refuse. */
export function toEngine<T>(value: T): T | Record<string, unknown> {
  if (!isObject(value)) return value;
  const snakeCase = (key: string) => key.replace(/[A-Z]/g, (it) => `_${it.toLowerCase()}`);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [snakeCase(key), inner]));
}

/** A JSON object. An error names the argument that JSON cannot hold. */
export function encode(object: object): string {
  const plain = function (this: Record<string, unknown>, key: string, value: unknown) {
    const original = this[key];
    if (original instanceof URL && original.protocol === "file:") return fileURLToPath(original);
    if (value instanceof Set) return [...value];
    if (value instanceof Map) return Object.fromEntries(value);
    if (typeof value === "function") throw new TypeError("a function cannot be used here");
    if (typeof value === "number" && !Number.isFinite(value)) {
      throw new TypeError(`${value} cannot be used here`);
    }
    // Cutting a string can leave half of a character, which the engine would refuse.
    return typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\uFFFD") : value;
  };
  const pairs = [];
  for (const [name, value] of Object.entries(object)) {
    try {
      if (value !== undefined) pairs.push(JSON.stringify({ [name]: value }, plain).slice(1, -1));
    } catch (cause) {
      throw new TypeError(`${camelCase(name)}: ${(cause as Error).message}`, { cause });
    }
  }
  return `{${pairs.join(",")}}`;
}
