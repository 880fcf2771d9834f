// Calls a function in a module: MODULE FUNCTION, with the parameters as JSON on stdin.
(async () => {
  // Taken out, so that the module does not mistake itself for the main program.
  const [path, name] = process.argv.splice(1);
  const parameters = JSON.parse(await require("node:stream/consumers").text(process.stdin));
  // What the module prints goes to stderr, so that stdout holds the result alone.
  const writeResult = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);

  const exported = await import(require("node:url").pathToFileURL(path).href);
  const owner = [exported, exported.default].find((it) => typeof it?.[name] === "function");
  if (!owner) throw `${path} exports no function \`${name}\``;
  const result = await owner[name](parameters);
  writeResult(JSON.stringify(result ?? null), () => process.exit(0));
})().catch((error) => {
  console.error(error);
  process.exit(1);
});
