// OpenAI's client and the AI SDK's default provider, with only the base URL and the key changed.

import assert from "node:assert/strict";
import { openai } from "@ai-sdk/openai";
import { generateText, Output, stepCountIs, streamText, tool } from "ai";
import OpenAI, { toFile } from "openai";
import { z } from "zod";

const client = new OpenAI({ maxRetries: 0 });
const file = (path, text) => toFile(Buffer.from(text), path);

const skill = await client.skills.create({
  files: [
    await file(
      "shout/SKILL.md",
      "---\nname: shout\ndescription: Puts a text in capitals.\n---\nRun scripts/up.sh.",
    ),
    await file("shout/scripts/up.sh", '#!/bin/sh\ntr a-z A-Z < "$1" > out.txt'),
  ],
});
const input = await client.files.create({
  file: await file("in.txt", "baa"),
  purpose: "user_data",
});
const skills = [{ type: "skill_reference", skill_id: skill.id, version: 1 }];
const stream = client.responses.stream({
  model: "gpt-5.6",
  input: "Put the text in capitals\nrun: scripts/up.sh in.txt\nsay: Done.",
  tools: [{ type: "shell", environment: { type: "container_auto", skills, file_ids: [input.id] } }],
});
const [{ file_id, container_id }] = (await stream.finalResponse()).output.at(-1).content[0]
  .annotations;
assert.equal(
  await (await client.containers.files.content.retrieve(file_id, { container_id })).text(),
  "BAA",
);
await assert.rejects(client.responses.retrieve("resp_1"), { status: 404, code: "not_found" });
const chat = client.chat.completions.stream({
  model: "gpt-5.6",
  messages: [{ role: "user", content: "say: Hi." }],
});
assert.equal(await chat.finalContent(), "Hi.");

const model = openai("gpt-5.6");
const tools = {
  weather: tool({
    inputSchema: z.object({ city: z.string() }),
    execute: ({ city }) => `rain in ${city}`,
  }),
  shell: openai.tools.shell({ environment: { type: "containerAuto" } }),
};
for (const generate of [generateText, streamText]) {
  const messages = [
    { role: "user", content: 'run: echo $((6 * 7)) > n.txt\ncall: weather {"city": "Oslo"}' },
  ];
  const first = await generate({ model, tools, messages, stopWhen: stepCountIs(3) });
  assert.match(await first.text, /rain in Oslo/);
  messages.push(...(await first.responseMessages), { role: "user", content: "run: cat n.txt" });
  assert.match(await (await generate({ model, tools, messages })).text, /42/);
}
const output = Output.object({ schema: z.object({ sheep: z.number() }) });
assert.deepEqual((await generateText({ model, output, prompt: 'say: {"sheep": 3}' })).output, {
  sheep: 3,
});
console.log("all well");
