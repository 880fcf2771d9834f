// A temporary home with a thousand skills, one of which totals invoices, and a file that none may read.
import { mkdirSync, mkdtempSync, readdirSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";

export const folder = mkdtempSync(join(tmpdir(), "hive-test-"));
export const MESSAGE = "Add up the amounts of this invoice";
process.env.HOME = join(folder, "user");
process.env.HIVE_HOME = join(folder, "home");
process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));

export function write(name, text) {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

export function skill(path, description, body = "") {
  const name = path.split("/").at(-1);
  return dirname(
    write(`${path}/SKILL.md`, `---\nname: ${name}\ndescription: ${description}\n---\n${body}`),
  );
}

const verbs = "Reviews Draws Plans Translates Archives Checks Names Sorts Prices Prints".split(" ");
const kinds = "legal medical school travel garden music sports kitchen film boat".split(" ");
const things = "letters maps lists posters reports menus songs labels rotas bills".split(" ");
for (let n = 1; n < 1000; n++) {
  const [a, b, c] = String(n).padStart(3, "0");
  skill(`skills/other-${n}`, `${verbs[a]} ${kinds[b]} ${things[c]}.`, "BODY-OF-other");
}
skill("skills/invoice-total", "Adds up the amounts of an invoice.", "BODY-OF-invoice-total");
write("skills/invoice-total/scripts/total.sh", 'echo $(( $(paste -sd+ "$1") ))');
write(
  "skills/invoice-total/scripts/double.py",
  "import json, sys\nprint(json.dumps({'my_value': 2 * json.load(sys.stdin)['my_number']}))",
);
const double = {
  intent: "double",
  script: "scripts/double.py",
  params: { my_number: "number" },
  effect: "pure",
};
write("skills/invoice-total/skill.json", JSON.stringify({ triggers: [double] }));

export const skills = [join(folder, "skills")];
export const files = [write("may.txt", "40\n2\n")];
export const planted = write("outside/planted.txt", "PLANTED");
export const TOTAL = { skill: "invoice-total", script: "scripts/total.sh", args: ["may.txt"] };

export function processes() {
  const isOurs = (id) => {
    try {
      return readlinkSync(`/proc/${id}/cwd`).startsWith(join(folder, "home"));
    } catch {
      return false;
    }
  };
  return readdirSync("/proc").filter(isOurs).length;
}

export async function eventually(hasHappened) {
  for (let tries = 0; !hasHappened(); tries++) {
    if (tries > 1000) throw new Error(`it did not happen: ${hasHappened}`);
    await setTimeout(20);
  }
}
