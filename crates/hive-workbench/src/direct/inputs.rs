//! The files that a request with no model brings or names.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Component, Path, PathBuf};

use hive_core::text::decode_lossy;
use hive_core::{Error, Intent, Result, Setting, ToolCall};
use hive_io::blocking;
use hive_route::{Command, Input, Reading, Sentence};
use serde_json::{Map, Value};
use tempfile::NamedTempFile;

use crate::Request;
use crate::run::invalid;

/// More than any table's header or first record.
const HEAD_BYTES: u64 = 64 * 1024;

pub(super) struct Inputs {
    /// Without a leading `/name`.
    pub(super) message: String,
    /// The files to work on if the message names none.
    pub(super) attachments: Vec<String>,
    /// Those of the first file, if it is a table.
    pub(super) columns: Vec<String>,
    /// Those at the top of the work folder.
    pub(super) folders: Vec<String>,
    /// What the calls need in the work folder besides the request's own files.
    pub(super) added: Vec<PathBuf>,
    files: Vec<PathBuf>,
    workdir: Option<PathBuf>,
    /// The files that the message names, as typed, each with its path if it must be copied in.
    named: HashMap<String, Option<PathBuf>>,
    is_folder_empty: bool,
    /// Holds text from the message for as long as the call takes.
    text_file: Option<NamedTempFile>,
}

impl Inputs {
    /// `attachments` has those of a conversation's earlier turns too.
    pub(super) async fn find(request: &Request, attachments: &[String]) -> Self {
        let message = Command::parse(&request.message).map_or(&*request.message, |it| it.arguments);
        let new = request.files.iter().filter_map(|file| file.file_name()?.to_str());
        let new: Vec<String> = new.map(str::to_owned).collect();
        let inputs = Self {
            message: message.to_owned(),
            attachments: if new.is_empty() { attachments.to_vec() } else { new },
            columns: Vec::new(),
            folders: Vec::new(),
            added: Vec::new(),
            files: request.files.clone(),
            workdir: request.workdir.clone(),
            named: HashMap::new(),
            is_folder_empty: true,
            text_file: None,
        };
        let folder = request.files_from.clone();
        blocking(move || inputs.look(folder.as_deref())).await
    }

    fn look(mut self, files_from: Option<&Path>) -> Self {
        let mut named = HashMap::new();
        let sentence = Sentence::new(&self.message, |name| {
            let found = match self.path_of(name) {
                Some(_) => Some(None),
                None => files_from.and_then(|folder| file_in(folder, name)).map(Some),
            };
            found.map(|source| named.insert(name.to_owned(), source)).is_some()
        });
        let first = sentence.files().chain(self.attachments.iter().map(String::as_str)).next();
        let path = first.and_then(|name| named.get(name).cloned().flatten().or(self.path_of(name)));
        self.columns = path.and_then(|path| columns(&path)).unwrap_or_default();
        self.named = named;
        let entries = self.workdir.as_ref().and_then(|folder| fs::read_dir(folder).ok());
        self.is_folder_empty = self.files.is_empty();
        for entry in entries.into_iter().flatten().flatten() {
            self.is_folder_empty = false;
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.folders.extend(entry.file_name().into_string());
            }
        }
        self
    }

    /// Where a file is that the run already has.
    fn path_of(&self, name: &str) -> Option<PathBuf> {
        let is_it = |file: &&PathBuf| {
            file.as_os_str() == name || file.file_name().is_some_and(|own| own == name)
        };
        let attached = self.files.iter().find(is_it).cloned();
        attached.or_else(|| file_in(self.workdir.as_ref()?, name))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.named.contains_key(name)
    }

    /// The name in the work folder of an input that was given by this path.
    pub(super) fn attached_as(&self, path: &str) -> Option<&str> {
        let input = self.files.iter().find(|file| file.as_os_str() == path)?;
        input.file_name()?.to_str()
    }

    /// A new work folder is not the one that a person means.
    pub(super) fn check_folder(&self, intent: &Intent, means_folder: bool) -> Result<()> {
        let takes_path = intent.parameters().any(|(_, schema)| schema["format"] == "path");
        let why = if takes_path && self.is_folder_empty {
            "which is empty"
        } else if means_folder && self.workdir.is_none() {
            "which is not the current folder"
        } else {
            return Ok(());
        };
        Err(invalid(format!("the intent `{}` sees only the work folder, {why}", intent.name))
            .with_hint(format!(
                "name your folder with {}, such as {} for the current one",
                Setting::Workdir(""),
                Setting::Workdir(".")
            )))
    }

    /// One call for each input file, with the names that the files have in the work folder.
    pub(super) fn calls(&mut self, intent: &Intent, reading: &Reading) -> Result<Vec<ToolCall>> {
        let mut all = Vec::new();
        let with = |name: &String, file: String| {
            let mut params = reading.params.clone();
            params.insert(name.clone(), file.into());
            params
        };
        match &reading.input {
            None => all.push(reading.params.clone()),
            Some((name, Input::Text(text))) => all.push(with(name, self.write(text)?)),
            Some((name, Input::Files(files))) => {
                all.extend(files.iter().map(|file| with(name, file.clone())));
            }
        }
        let mut calls = Vec::new();
        for mut params in all {
            self.place_files(intent, &mut params);
            calls.push(ToolCall::new("direct", &intent.name, params.into()));
        }
        Ok(calls)
    }

    fn place_files(&mut self, intent: &Intent, params: &mut Map<String, Value>) {
        for name in intent.file_parameters() {
            let Some(Value::String(file)) = params.get_mut(name) else { continue };
            if let Some(Some(source)) = self.named.get(file) {
                self.added.push(source.clone());
                *file = file_name(source);
            } else if let Some(attached) = self.attached_as(file) {
                *file = attached.to_owned();
            }
        }
    }

    fn write(&mut self, text: &str) -> Result<String> {
        // A copy in a folder that outlasts the run would be litter.
        let folder = self.workdir.clone().unwrap_or_else(std::env::temp_dir);
        let write = || {
            fs::create_dir_all(&folder)?;
            let mut file =
                tempfile::Builder::new().prefix("text-").suffix(".txt").tempfile_in(&folder)?;
            file.write_all(text.as_bytes()).map(|()| file)
        };
        let file = write().map_err(|cause| Error::io("write in", &folder, &cause))?;
        self.added.push(file.path().to_owned());
        Ok(file_name(self.text_file.insert(file).path()))
    }
}

/// A message is not always the user's own, so it reaches no hidden file and nothing outside.
fn file_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let is_plain = |part: Component<'_>| match part {
        Component::Normal(part) => !part.as_encoded_bytes().starts_with(b"."),
        other => other == Component::CurDir,
    };
    let path = Some(folder.join(name)).filter(|_| Path::new(name).components().all(is_plain))?;
    let is_inside = path.canonicalize().ok()?.starts_with(folder.canonicalize().ok()?);
    (is_inside && path.is_file()).then_some(path)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The names in a table's header, or the keys of its first record.
fn columns(path: &Path) -> Option<Vec<String>> {
    let extension = path.extension()?.to_str()?.to_lowercase();
    let mut head = Vec::new();
    File::open(path).ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
    let (text, _) = decode_lossy(&head);
    match extension.as_str() {
        "csv" | "tsv" => {
            let table = text.strip_prefix("sep=").and_then(|rest| rest.split_once('\n'));
            let table = table.map_or(&*text, |(_, table)| table).as_bytes();
            let header = |delimiter| {
                csv::ReaderBuilder::new()
                    .delimiter(delimiter)
                    .from_reader(table)
                    .headers()
                    .ok()
                    .cloned()
            };
            let header =
                b"\t;,".iter().copied().filter_map(header).max_by_key(csv::StringRecord::len)?;
            let is_whole = |name: &&str| !name.is_empty() && !name.contains('\u{fffd}');
            Some(header.iter().map(str::trim).filter(is_whole).map(str::to_owned).collect())
        }
        "json" | "jsonl" | "ndjson" => {
            let records = serde_json::Deserializer::from_str(&text[text.find('{')?..]);
            let first: Map<String, Value> = records.into_iter().next()?.ok()?;
            Some(first.keys().cloned().collect())
        }
        _ => None,
    }
}
