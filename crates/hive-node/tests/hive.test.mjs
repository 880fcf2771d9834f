import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import { Hive, HiveError } from "hive-skills";
import { z } from "zod";
import {
  eventually,
  files,
  MESSAGE,
  planted,
  processes,
  skill,
  skills,
  TOTAL,
  write,
} from "./world.mjs";

const hive = await Hive.open({ skills });
const call = (name, input) => ({ toolCalls: [{ name, arguments: input }] });
/** Gives these replies, and then repeats what the last tool said. */
const scripted =
  (...replies) =>
  (prompt) =>
    replies.shift() ?? prompt.messages.at(-1).text;

test("a workbench routes, runs confined, and gives its files", async () => {
  const bench = await hive.workbench(MESSAGE, { files, history: {} });
  assert.deepEqual(bench.activated, ["invoice-total"]);
  assert.match(bench.instructions, /BODY-OF-invoice-total/);
  assert.equal((await bench.runCommand("bash scripts/total.sh may.txt | tee sum")).stdout, "42\n");
  assert.equal(
    (await bench.tools.find((it) => it.name === "run_script").call(TOTAL)).text.split("\n")[0],
    "42",
  );
  assert.deepEqual(await bench.runIntent("invoice-total", "double", { my_number: 4 }), {
    my_value: 8,
  });
  const denied = await bench.runCommand(`cat ${planted}`);
  assert.equal(denied.stdout, "");
  assert.match(denied.hints[0], /scripts\.allowRead/);
  await bench.writeFile("bytes", new Uint8Array([0, 255]));
  const { state } = bench;
  assert.equal((await bench.close()).length, 2);
  await assert.rejects(bench.runCommand("true"), /closed/);
  const later = await hive.workbench("And now?", { history: state });
  assert.deepEqual([...(await later.readFile("bytes"))], [0, 255]);
  await later.close();
});

test("functions serve as the model, a tool and the approver", async () => {
  const asked = [];
  const own = await Hive.open({
    skills,
    model: scripted(call("run_script", TOTAL), call("stock", {})),
    tools: {
      stock: {
        inputSchema: z.object({ my_item: z.string().default("tea") }),
        async *execute(input) {
          yield "early";
          yield input;
        },
      },
    },
    scripts: { requireApproval: true },
    approver: async ({ command }) => asked.push(command) > 0,
  });
  const types = new Set();
  let outcome;
  const chat = own.conversation();
  for await (const event of chat.stream(MESSAGE, { files })) {
    types.add(event.type);
    outcome = event.outcome;
  }
  assert.deepEqual([outcome.text, outcome.toolCalls[0].result], ['{"my_item":"tea"}', "42"]);
  assert.deepEqual(asked, [["scripts/total.sh", "may.txt"]]);
  assert.ok(
    ["skill_activated", "tool_started", "script_output", "text"].every((it) => types.has(it)),
  );
  assert.deepEqual((await chat.run("Thanks")).activated, ["invoice-total"]);
});

test("it searches, scans, installs, runs plans and keeps workspaces apart", async () => {
  assert.equal((await hive.search(MESSAGE, { limit: 1 }))[0].skill.name, "invoice-total");
  const source = skill("shelf/haiku", "Writes a haiku.");
  assert.equal((await hive.scan(source))[0].verdict, "allow");
  await assert.rejects(hive.install(source), { kind: "config", hint: /project/ });
  const project = join(write("acme/keep", ""), "..");
  const acme = await hive.workspace("acme", { project });
  assert.equal((await acme.install(source))[0].action, "installed");
  assert.deepEqual([(await acme.skills()).length, (await hive.skills()).length], [1001, 1000]);
  const report = await hive.runPlan({
    nodes: [{ id: "my_step", intent: "double", params: { my_number: 1 } }],
  });
  assert.deepEqual((await hive.planReport(report.id)).outputs, { my_step: { my_value: 2 } });
});

test("a wrong argument is a TypeError that names it", async () => {
  for (const [attempt, name] of [
    [() => Hive.open({ scripts: { allowRaed: [] } }), /scripts\.allowRaed.*allowRead/],
    [() => Hive.open({ maxSteps: "many" }), /maxSteps/],
    [() => Hive.open({ approver: true }), /approver/],
    [() => Hive.open({ tools: { stock: () => 1 } }), /tools\.stock/],
    [
      () => Hive.open({ tools: { pay: { inputSchema: {}, execute() {}, needsApproval: true } } }),
      /pay\.needsApproval/,
    ],
    [() => hive.run(7), /message/],
    [() => hive.run("Hi", { files: "a.pdf" }), /files/],
    [() => hive.run("Hi", { params: { n: 1n } }), /params/],
    [() => hive.run("Hi", "fast"), /options/],
    [() => hive.search("a", { limit: -1 }), /limit/],
  ]) {
    await assert.rejects(attempt, { name: "TypeError", message: name });
  }
  const error = await hive.run("Hi", { skills: ["invoice-totl"] }).catch((error) => error);
  assert.ok(error instanceof HiveError);
  assert.deepEqual([error.kind, error.hint], ["not_found", "did you mean `invoice-total`?"]);
});

test("an exception in a callback comes out whole", async () => {
  const thrown = new RangeError("mine");
  const fail = () => Promise.reject(thrown);
  for (const settings of [
    { model: fail },
    {
      model: scripted(call("own", {})),
      tools: { own: { inputSchema: { type: "object" }, execute: fail } },
    },
    {
      model: scripted(call("run_script", TOTAL)),
      approver: fail,
      scripts: { requireApproval: true },
    },
  ]) {
    const own = await Hive.open({ skills, ...settings });
    await assert.rejects(own.run(MESSAGE), (error) => error === thrown);
  }
});

test("an abort, or leaving a stream, ends the scripts", async () => {
  const model = () => call("run_command", { command: "sleep 60 & echo started; sleep 60" });
  const own = await Hive.open({ skills, model });
  const controller = new AbortController();
  const run = own.run(MESSAGE, { signal: controller.signal });
  await eventually(() => processes() >= 2);
  controller.abort();
  await assert.rejects(run, { name: "AbortError" });
  await eventually(() => processes() === 0);
  for await (const event of own.stream(MESSAGE)) if (event.type === "script_output") break;
  await eventually(() => processes() === 0);
});

const LEAVE_RUNNING = `
  const { Hive } = await import(${JSON.stringify(import.meta.resolve("hive-skills"))});
  const bench = await (await Hive.open({ skills: [] })).workbench();
  await bench.runCommand("sleep 60 &");`;

test("nothing hangs or is left when a program or a worker ends", async () => {
  for (const [ending, signal] of [
    ["", undefined],
    ['bench.runCommand("sleep 60"); process.exit(0)', undefined],
    ['await bench.runCommand("sleep 60")', "SIGINT"],
  ]) {
    const child = spawn(process.execPath, ["--input-type=module", "-e", LEAVE_RUNNING + ending], {
      stdio: "inherit",
    });
    const exited = once(child, "exit");
    if (signal) await eventually(() => processes() >= 2).then(() => child.kill(signal));
    assert.deepEqual(await exited, signal ? [null, signal] : [0, null]);
    await eventually(() => processes() === 0);
  }
  const worker = new Worker(
    write("worker.mjs", `${LEAVE_RUNNING} await bench.runCommand("sleep 60");`),
  );
  await eventually(() => processes() >= 2);
  await worker.terminate();
  await eventually(() => processes() === 0);
});

test("the types have every key that the engine takes", async () => {
  const types = readFileSync(new URL("../typescript/settings.ts", import.meta.url), "utf8");
  for (const attempt of [
    Hive.open({ zzz: 1 }),
    Hive.open({ scripts: { zzz: 1 } }),
    Hive.open({ loading: { zzz: 1 } }),
    hive.run("Hi", { zzz: 1 }),
  ].map((promise) => promise.catch((error) => error.message))) {
    const keys = [...(await attempt).matchAll(/`(\w+)`/g)].map((found) => found[1]).slice(1);
    assert.ok(keys.length > 5);
    assert.deepEqual(
      keys.filter((key) => key !== "message" && !types.includes(` ${key}?:`)),
      [],
    );
  }
});

test("the README's example runs", async () => {
  const readme = readFileSync(new URL("../../../README.md", import.meta.url), "utf8");
  const example = readme.split("```ts\n")[1].split("```")[0];
  const source = example.replace(
    '"hive-skills"',
    JSON.stringify(import.meta.resolve("hive-skills")),
  );
  const cwd = join(write("readme/README.md", "One two three."), "..");
  assert.match(
    execFileSync(process.execPath, ["--input-type=module", "-e", source], { cwd }).toString(),
    /"words": 3/,
  );
});
