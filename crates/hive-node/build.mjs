// Builds `dist`. npm runs this when the package is installed from a path or from git, or is packed.
// HIVE_NODE_LIBRARY names a library that is already built.
import { execFileSync, execSync, spawnSync } from "node:child_process";
import { copyFileSync, existsSync, rmSync } from "node:fs";

if (!existsSync("node_modules/typescript")) {
  // From a path, npm installs none of the tools.
  execSync("npm install --prefix . --include=dev --ignore-scripts --no-package-lock", {
    stdio: "inherit",
  });
}
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
const library = process.env.HIVE_NODE_LIBRARY ?? buildLibrary();
// A program that is running keeps the old file.
rmSync("dist/hive.node", { force: true });
copyFileSync(library, "dist/hive.node");

function buildLibrary() {
  const flags = ["--locked", "--release", "--message-format=json-render-diagnostics"];
  const cargo = spawnSync("cargo", ["build", "--package", "hive-node", ...flags], {
    encoding: "utf8",
    maxBuffer: Infinity,
    stdio: ["ignore", "pipe", "inherit"],
  });
  if (cargo.status !== 0) {
    console.error(cargo.error ? "Building Hive needs Rust: cargo was not found." : "cargo failed.");
    process.exit(1);
  }
  const messages = cargo.stdout.trim().split("\n");
  return messages.map(JSON.parse).findLast(({ target }) => target?.name === "hive_node")
    .filenames[0];
}
