import init, { Skills, validate } from "../pkg/hive_wasm.js";

const [skill, requests, faults, triggers, prompt] = [
  "skill",
  "requests",
  "faults",
  "triggers",
  "prompt",
].map((id) => document.getElementById(id));

function item(text, className = "") {
  return Object.assign(document.createElement("li"), { textContent: text, className });
}

/** A pasted file has no folder, so it gets the one that its name asks for. */
function pasted() {
  const files = { "SKILL.md": skill.value };
  const unnamed = new Skills([{ folder: "my-skill", files }]);
  const folder = unnamed.list()[0]?.name ?? "my-skill";
  unnamed.free();
  return { folder, files };
}

function trigger(skills, request) {
  try {
    const { activated } = skills.route(request);
    const [match] = skills.search(request, 1);
    const words = match?.reasons.map(({ text, field }) => `${text} (${field})`).join(", ");
    const because = words ? `. It matches ${words}` : "";
    if (activated.length > 0) return item(`“${request}” activates it${because}.`, "sure");
    if (match?.confidence === "likely") {
      return item(`“${request}” only describes it to the model${because}.`);
    }
    return item(`“${request}” does not trigger it${because}.`);
  } catch (error) {
    return item(`“${request}”: ${error.message}`, "error");
  }
}

function show() {
  const folder = pasted();
  const found = validate(folder).map(({ line, message, severity }) =>
    item(line ? `Line ${line}: ${message}` : message, severity),
  );
  faults.replaceChildren(...(found.length > 0 ? found : [item("None.")]));

  const skills = new Skills([folder]);
  const lines = requests.value.split("\n").filter((line) => line.trim());
  const hasLoaded = skills.list().length > 0;
  const shown = lines.map((line) => trigger(skills, line));
  triggers.replaceChildren(...(hasLoaded ? shown : [item("Nothing, since it does not load.")]));
  const isRouted = hasLoaded && shown[0] && shown[0].className !== "error";
  prompt.textContent = isRouted ? skills.route(lines[0]).instructions : "";
  skills.free();
}

await init();
document.addEventListener("input", show);
show();
