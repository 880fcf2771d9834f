// Serves the functions of the module in the first argument. Each line of stdin is a JSON list of a
// name and the parameters. The answer is a line of JSON, or an empty line if the function failed.
(async () => {
  // Taken out, so that the module does not mistake itself for the main program.
  const [path] = process.argv.splice(1);
  // What the module prints goes to stderr, so that stdout holds the answers alone.
  const answer = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);

  const exported = await import(require("node:url").pathToFileURL(path).href);
  const call = async (name, parameters) => {
    const owner = [exported, exported.default].find((it) => typeof it?.[name] === "function");
    if (!owner) throw `${path} exports no function \`${name}\``;
    return JSON.stringify((await owner[name](parameters)) ?? null);
  };
  // Not readline, which also ends a line at U+2028.
  let rest = "";
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    rest += chunk;
    if (!chunk.endsWith("\n")) continue;
    // The tabs tell an answer from a line that the module wrote to the descriptor itself.
    answer(`\t\t${(await call(...JSON.parse(rest)).catch(console.error)) ?? ""}\n`);
    rest = "";
  }
  process.exit(0);
})().catch((error) => {
  console.error(error);
  process.exit(1);
});
