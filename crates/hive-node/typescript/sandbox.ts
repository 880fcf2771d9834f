/** A workbench as the AI SDK's sandbox. Files go through commands, so a path means the same to both. */

import { buffer } from "node:stream/consumers";
import type { Experimental_SandboxSession as Session } from "ai";
import { type CommandOptions, Workbench } from "./workbench.js";

const MAX_OUTPUT = 128_000_000;
/** As a shell reports a process that was killed. */
const KILLED = 137;
const ABSENT = 44;
const TYPES = { f: "file", d: "directory", l: "symlink" } as const;

type RunOptions = Parameters<Session["run"]>[0];
type PathOptions = { path: string; abortSignal?: AbortSignal };

/** For the option `experimental_sandbox`. Its commands and files are confined to the workbench. */
export function sandbox(bench: Workbench): Session {
  if (!(bench instanceof Workbench))
    throw new TypeError("bench: expected what `await hive.workbench()` gives");

  /** Runs a line with the path in `$f`. It gives `null` if the line exits with `$absent`. */
  async function onPath(line: string, { path, abortSignal }: PathOptions, stdin = "") {
    // Within the line, a path such as `scripts/a.py` would be taken for an active skill's file.
    const env = { f: path.startsWith("/") ? path : `./${path}`, absent: String(ABSENT) };
    const options = { stdin, env, maxOutput: MAX_OUTPUT, listFiles: false, signal: abortSignal };
    const report = await bench.runCommand(line, options);
    if (report.exitCode === ABSENT) return null;
    if (report.truncated) throw new Error(`${path} is too large`);
    if (report.exitCode !== 0) throw new Error(`cannot use ${path}: ${report.text}`);
    return report.stdout;
  }

  async function readBinaryFile(options: PathOptions) {
    const encoded = await onPath('[ -e "$f" ] || exit $absent; base64 < "$f"', options);
    return encoded === null ? null : Buffer.from(encoded, "base64");
  }

  async function writeBinaryFile(options: PathOptions & { content: Uint8Array }) {
    const encoded = Buffer.from(options.content).toString("base64");
    await onPath('mkdir -p "$(dirname "$f")" && base64 -d > "$f"', options, encoded);
  }

  return {
    description:
      "A confined shell. Commands start in the work folder, and can read the active skills' files.",
    readBinaryFile,
    writeBinaryFile,
    async readFile(options) {
      const bytes = await readBinaryFile(options);
      return bytes && new Blob([bytes]).stream();
    },
    async readTextFile({ encoding, startLine = 1, endLine, ...options }) {
      const bytes = await readBinaryFile(options);
      const lines = bytes && new TextDecoder(encoding).decode(bytes).split("\n");
      return lines?.slice(startLine - 1, endLine).join("\n") ?? null;
    },
    async writeFile(options) {
      await writeBinaryFile({ ...options, content: await buffer(options.content) });
    },
    async writeTextFile({ content, encoding = "utf-8", ...options }) {
      await writeBinaryFile({
        ...options,
        content: Buffer.from(content, encoding as BufferEncoding),
      });
    },
    async stat(options) {
      const line = '[ -e "$f" ] || exit $absent; find -L "$f" -maxdepth 0 -printf "%y%s"';
      const found = await onPath(line, options);
      if (found === null) return null;
      const type = found[0] === "f" || found[0] === "d" ? TYPES[found[0]] : "other";
      return { type, size: Number(found.slice(1)) };
    },
    async listDirectory(options) {
      const line =
        '[ -e "$f" ] || exit $absent; find "$f/" -mindepth 1 -maxdepth 1 -printf "%y%f\\0"';
      const entries = (await onPath(line, options))?.split("\0").slice(0, -1);
      const type = (entry: string) => TYPES[entry[0] as keyof typeof TYPES] ?? "other";
      return entries?.map((entry) => ({ name: entry.slice(1), type: type(entry) })) ?? null;
    },
    async deleteFile(options) {
      return (
        (await onPath('[ -e "$f" ] || [ -L "$f" ] || exit $absent; rm "$f"', options)) !== null
      );
    },
    async run({ maxOutputLength: most, ...options }) {
      const { exitCode, stdout, stderr } = await run(bench, options, {});
      if (most === undefined) return { exitCode, stdout, stderr };
      const lengths = { stdoutLength: stdout.length, stderrLength: stderr.length };
      return { exitCode, stdout: stdout.slice(0, most), stderr: stderr.slice(0, most), ...lengths };
    },
    // The overload with an open stdin is refused.
    spawn: (options: RunOptions) => spawn(bench, options) as never,
  };
}

async function run(bench: Workbench, options: RunOptions, more: CommandOptions) {
  const { command, workingDirectory: folder, env, abortSignal: signal } = options;
  const line = folder ? `cd -- ${quoted(folder)} || exit\n${command}` : command;
  const given = { env, signal, listFiles: false, maxOutput: MAX_OUTPUT, ...more };
  const { exitCode, stdout, stderr, reason } = await bench.runCommand(line, given);
  return { exitCode: exitCode ?? KILLED, stdout, stderr: stderr + (reason ?? "") };
}

async function spawn(bench: Workbench, options: RunOptions & { stdin?: boolean }) {
  if (options.stdin) throw new Error("this sandbox cannot keep a process's stdin open");
  const [killer, pipes] = [new AbortController(), { stdout: pipe(), stderr: pipe() }];
  const signal = AbortSignal.any([killer.signal, options.abortSignal ?? killer.signal]);
  const ended = run(bench, options, { signal, onOutput: (text, name) => pipes[name].write(text) })
    .then(({ exitCode, stdout, stderr }) => {
      // Only the start of an output is streamed.
      pipes.stdout.write(stdout.slice(pipes.stdout.length));
      pipes.stderr.write(stderr.slice(pipes.stderr.length));
      return { exitCode };
    })
    .catch((error) => (killer.signal.aborted ? { exitCode: KILLED } : Promise.reject(error)))
    .finally(() => Promise.allSettled([pipes.stdout.close(), pipes.stderr.close()]));
  const settled = Promise.allSettled([ended]);
  return {
    stdout: pipes.stdout.readable,
    stderr: pipes.stderr.readable,
    wait: () => ended,
    async kill() {
      killer.abort();
      await settled;
    },
  };
}

function pipe() {
  const unbounded = { highWaterMark: Infinity };
  const { readable, writable } = new TransformStream<Uint8Array>({}, unbounded, unbounded);
  const writer = writable.getWriter();
  return {
    readable,
    length: 0,
    write(text: string) {
      this.length += text.length;
      // The reader may have cancelled.
      if (text) writer.write(Buffer.from(text)).catch(() => {});
    },
    close: () => writer.close(),
  };
}

function quoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}
