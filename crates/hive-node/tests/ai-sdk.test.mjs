import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import { after, test } from "node:test";
import { createOpenAI } from "@ai-sdk/openai";
import { APICallError, generateText, stepCountIs } from "ai";
import { Hive } from "hive-skills";
import { sandbox, tools } from "hive-skills/ai-sdk";
import { createOpenAI as createEarlier } from "openai-of-sdk-6";
import { eventually, files, MESSAGE, planted, processes, skills, TOTAL } from "./world.mjs";

/** A server of OpenAI's chat completions. Each step is a tool's call, or a status to fail with. */
async function provider(steps, create = createOpenAI) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    requests.push(body);
    const calls = body.messages.flatMap((message) => message.tool_calls ?? []);
    const results = body.messages.filter((message) => message.role === "tool");
    const isWellFormed =
      calls.map((it) => it.id).join() === results.map((it) => it.tool_call_id).join();
    const step = isWellFormed ? steps.shift() : 400;
    if (typeof step === "number") {
      return response
        .writeHead(step)
        .end(JSON.stringify({ error: { message: `failed with ${step}` } }));
    }
    const call = step && { name: step[0], arguments: JSON.stringify(step[1]) };
    const message = call
      ? {
          role: "assistant",
          tool_calls: [{ index: 0, id: `c${requests.length}`, type: "function", function: call }],
        }
      : { role: "assistant", content: "Done" };
    const end = { index: 0, finish_reason: call ? "tool_calls" : "stop" };
    const usage = { prompt_tokens: 10, completion_tokens: 1 };
    if (!body.stream)
      return response.end(JSON.stringify({ choices: [{ ...end, message }], usage }));
    const deltas = call ? [message] : [{ content: "Do" }, { content: "ne" }];
    const chunks = [
      ...deltas.map((delta) => ({ choices: [{ index: 0, delta }] })),
      { choices: [{ ...end, delta: {} }], usage },
    ];
    response.end(chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  after(() => server.close().closeAllConnections());
  const baseURL = `http://127.0.0.1:${server.address().port}/v1`;
  return { model: create({ baseURL, apiKey: "dummy" }).chat("test"), requests };
}

const steps = () => [
  ["run_script", TOTAL],
  ["run_command", { skill: "invoice-total", command: `cat ${planted}` }],
];

function checkWork({ messages }) {
  assert.match(messages[0].content, /BODY-OF-invoice-total/);
  assert.doesNotMatch(messages[0].content, /BODY-OF-other/);
  const [total, denied] = messages.filter((it) => it.role === "tool").map((it) => it.content);
  assert.equal(total, "42");
  assert.match(denied, /outside its grants/);
  assert.doesNotMatch(denied, /PLANTED/);
}

test("the SDK's own loop gets the right skill, runs its script, and reads nothing outside", async () => {
  const { model, requests } = await provider(steps());
  const bench = await (await Hive.open({ skills })).workbench(MESSAGE, { files });
  const options = {
    instructions: bench.instructions,
    tools: tools(bench),
    stopWhen: stepCountIs(5),
  };
  assert.equal((await generateText({ model, prompt: MESSAGE, ...options })).text, "Done");
  checkWork(requests.at(-1));
  await bench.close();
});

test("a model of the SDK is Hive's, plain and streamed, and is tried again", async () => {
  for (const create of [createOpenAI, createEarlier]) {
    const own = () => [steps()[0], ["run_command", { command: `cat ${planted}` }]];
    const { model, requests } = await provider(
      [503, ...own(), undefined, ...own(), undefined, 401],
      create,
    );
    const hive = await Hive.open({ skills, model });
    assert.equal((await hive.run(MESSAGE, { files })).usage.totalTokens, 33);
    checkWork(requests.at(-1));
    const pieces = [];
    for await (const event of hive.stream(MESSAGE, { files }))
      if (event.type === "text") pieces.push(event.text);
    assert.deepEqual(pieces, ["Do", "ne"]);
    checkWork(requests.at(-1));
    await assert.rejects(
      hive.run(MESSAGE),
      (error) => APICallError.isInstance(error) && error.statusCode === 401,
    );
  }
});

test("the sandbox keeps the SDK's contract", async () => {
  const bench = await (await Hive.open({ skills })).workbench(MESSAGE);
  const box = sandbox(bench);
  assert.equal(await box.readTextFile({ path: "scripts/total.sh" }), null);
  const cut = await box.run({ command: "echo abcdef", maxOutputLength: 2 });
  assert.deepEqual([cut.stdout, cut.stdoutLength], ["ab", 7]);
  const path = "-it's/a b.txt";
  await box.writeTextFile({ path, content: "one\n二\nthree" });
  assert.equal(await box.readTextFile({ path, startLine: 2, endLine: 2 }), "二");
  assert.deepEqual(await box.stat({ path }), { type: "file", size: 13 });
  assert.deepEqual(await box.listDirectory({ path: "-it's" }), [{ name: "a b.txt", type: "file" }]);
  await assert.rejects(box.listDirectory({ path }));
  await assert.rejects(box.deleteFile({ path: "-it's" }));
  await box.writeFile({ path: "/tmp/copy", content: await box.readFile({ path }) });
  const run = await box.run({
    command: "tail -1 copy; echo $A >&2; exit 3",
    workingDirectory: "/tmp",
    env: { A: "a" },
  });
  assert.deepEqual(run, { exitCode: 3, stdout: "three", stderr: "a\n" });
  assert.deepEqual([await box.deleteFile({ path }), await box.deleteFile({ path })], [true, false]);
  assert.equal(await box.readBinaryFile({ path: planted }), null);

  const long = await box.spawn({ command: "seq 100000" });
  assert.equal((await text(long.stdout)).split("\n").length, 100001);
  const server = await box.spawn({ command: "echo up; sleep 60" });
  assert.equal(Buffer.from((await server.stdout.getReader().read()).value).toString(), "up\n");
  await server.kill();
  assert.deepEqual(await server.wait(), { exitCode: 137 });
  await eventually(() => processes() === 0);
  await bench.close();
});
