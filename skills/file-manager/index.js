// Lists, reads, writes, moves and finds files in the work folder.
// Faults are thrown as strings, which print with no stack trace.
"use strict";

const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const paths = require("node:path");

const ROOT = fs.realpathSync(".");
const MAX_RESULTS = 200;
const MAX_CHARACTERS = 20_000;
const MAX_BYTES = 10_000_000;
const UNENTERED = new Set([".git", "node_modules"]);

const shown = (full) => paths.relative(ROOT, full).split(paths.sep).join("/") || ".";
const status = (full) => fs.lstatSync(full, { throwIfNoEntry: false });

// Links are resolved, since at the level `basic` nothing else keeps a path inside.
function inside(path, named = path) {
  const full = paths.resolve(ROOT, path);
  let existing = full;
  while (!status(existing)) existing = paths.dirname(existing);
  const real = paths.join(fs.realpathSync(existing), paths.relative(existing, full));
  const way = paths.relative(ROOT, real);
  if (way.split(paths.sep)[0] === ".." || paths.isAbsolute(way)) {
    throw `${named} is outside the work folder`;
  }
  return real;
}

// The entry itself, even if it is a link.
function entryAt(path) {
  const full = paths.resolve(ROOT, path);
  if (full === ROOT) throw "name something in the work folder, not the folder itself";
  return paths.join(inside(paths.dirname(full), path), paths.basename(full));
}

// A byte-order mark overrules `encoding`, as it does on the web.
function decoderFor(bytes, encoding) {
  const start = bytes.toString("hex", 0, 3);
  if (start.startsWith("fffe")) encoding = "utf-16le";
  if (start.startsWith("feff")) encoding = "utf-16be";
  if (start === "efbbbf") encoding = "utf-8";
  return new TextDecoder(encoding, { fatal: true });
}

function readText(full, encoding = "UTF-8") {
  const found = fs.statSync(full);
  if (!found.isFile()) throw `${shown(full)} is not a file`;
  if (found.size > MAX_BYTES) throw `${shown(full)} has over ${MAX_BYTES} bytes`;
  const bytes = fs.readFileSync(full);
  const start = bytes.toString("latin1", 0, 5);
  if (start === "%PDF-") throw `${shown(full)} is a PDF, not plain text`;
  if (start.startsWith("PK\x03\x04")) {
    throw `${shown(full)} is an Office document or a ZIP archive, not plain text`;
  }
  try {
    const text = decoderFor(bytes, encoding).decode(bytes);
    if (!text.includes("\0")) return text;
  } catch {
    // The fault below covers it.
  }
  throw `${shown(full)} is not ${encoding} text; if it is text, give \`encoding\`, such as gb18030`;
}

function* walk(folder, recursive, tally) {
  for (const name of fs.readdirSync(folder).sort()) {
    const full = paths.join(folder, name);
    try {
      const found = fs.lstatSync(full);
      yield [full, found];
      if (recursive && found.isDirectory() && !UNENTERED.has(name)) yield* walk(full, true, tally);
    } catch {
      tally.skipped += 1;
    }
  }
}

function place(source, target, overwrite) {
  const old = status(target);
  if (old?.isDirectory()) throw `${shown(target)} is a folder; give the full new name`;
  if (old && !overwrite) throw `${shown(target)} exists; choose another name, or set overwrite`;
  fs.mkdirSync(paths.dirname(target), { recursive: true });
  // Claiming the name stops two calls at once from both finding it free.
  const claims = !old && !status(source).isDirectory();
  if (claims) fs.writeFileSync(target, "", { flag: "wx" });
  try {
    fs.renameSync(source, target);
  } catch (error) {
    if (claims) fs.rmSync(target);
    throw error;
  }
  return Boolean(old);
}

function listFolder({ path = ".", recursive = false }) {
  const result = { entries: [], truncated: false, skipped: 0 };
  for (const [full, found] of walk(inside(path), recursive, result)) {
    if (result.entries.length === MAX_RESULTS) return { ...result, truncated: true };
    const type = found.isDirectory() ? "folder" : found.isSymbolicLink() ? "link" : "file";
    result.entries.push({ path: shown(full), type, ...(found.isFile() && { bytes: found.size }) });
  }
  return result;
}

function viewFile({ path, start = 0, encoding }) {
  if (!Number.isInteger(start) || start < 0) throw "start is a whole number, 0 or more";
  // By code point, so that no cut splits a character.
  const characters = Array.from(readText(inside(path), encoding));
  const end = start + MAX_CHARACTERS;
  const content = characters.slice(start, end).join("");
  return { path, next_start: end < characters.length ? end : null, content };
}

function saveFile({ path, content, overwrite = false }) {
  const target = entryAt(path);
  const old = status(target);
  if (old?.isSymbolicLink()) throw `${path} is a link; name its target`;
  const draft = paths.join(ROOT, `.${randomUUID()}.part`);
  try {
    fs.writeFileSync(draft, content);
    if (old?.isFile()) fs.chmodSync(draft, old.mode & 0o777);
    const replaced = place(draft, target, overwrite);
    return { path: shown(target), bytes: Buffer.byteLength(content), replaced };
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

function movePath({ from, to, overwrite = false }) {
  const [source, target] = [entryAt(from), entryAt(to)];
  if (!status(source)) throw `${from} does not exist`;
  if (to.endsWith("/")) throw `${to} is a folder; give the full new name`;
  if ((target + paths.sep).startsWith(source + paths.sep)) throw `cannot move ${from} into itself`;
  return { from: shown(source), to: shown(target), replaced: place(source, target, overwrite) };
}

function findFiles({ name, contains, path = "." }) {
  if (!name && !contains) throw "give name, such as *.md, or the phrase contains";
  if (name?.includes("/")) throw "name fits a file's name alone; give its folder as path";
  const escaped = (name || "*").replace(/[.+^${}()|[\]\\]/g, "\\$&");
  const pattern = new RegExp(`^${escaped.replace(/\*+/g, ".*").replaceAll("?", ".")}$`, "isu");
  const result = { matches: [], truncated: false, skipped: 0 };
  for (const [full, found] of walk(inside(path), true, result)) {
    if (!found.isFile() || !pattern.test(paths.basename(full))) continue;
    try {
      for (const hit of contains ? linesWith(full, contains.toLowerCase()) : [{}]) {
        if (result.matches.length === MAX_RESULTS) return { ...result, truncated: true };
        result.matches.push({ path: shown(full), ...hit });
      }
    } catch {
      result.skipped += 1;
    }
  }
  return result;
}

function* linesWith(full, phrase) {
  for (const [index, line] of readText(full).split(/\r\n?|\n/).entries()) {
    const at = line.toLowerCase().indexOf(phrase);
    if (at < 0) continue;
    // A cut can leave half a character, which JSON readers refuse.
    const text = line.slice(Math.max(0, at - 40), at + 80).replace(/\p{Surrogate}/gu, "");
    yield { line: index + 1, text };
  }
}

const plainly = (operation) => (params) => {
  try {
    return operation(params);
  } catch (error) {
    throw error.code ? error.message.replaceAll(ROOT + paths.sep, "") : error;
  }
};

exports.list_folder = plainly(listFolder);
exports.view_file = plainly(viewFile);
exports.save_file = plainly(saveFile);
exports.move_path = plainly(movePath);
exports.find_files = plainly(findFiles);
