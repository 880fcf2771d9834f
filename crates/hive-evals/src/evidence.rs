//! What a run left behind, as a grader is shown it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use hive_facade::Outcome;
use hive_facade::text::{abridge, decode};
use serde_json::{Value, json};

const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;
/// The characters that a grader gets of the answer, of all the files, and of all the tool calls.
const ANSWER_ROOM: usize = 20_000;
const FILES_ROOM: usize = 60_000;
const CALLS_ROOM: usize = 20_000;
const MAX_FILES: usize = 60;
const SHOWN_TYPES: [&str; 6] = ["png", "jpg", "jpeg", "gif", "webp", "pdf"];
/// Where Word, Excel, `PowerPoint` and their open counterparts keep a document's content.
const CONTENT_PARTS: [&str; 7] = [
    "word/document",
    "xl/workbook",
    "xl/sharedStrings",
    "xl/worksheets/sheet",
    "ppt/slides/slide",
    "ppt/notesSlides/notesSlide",
    "content.xml",
];

pub(crate) struct Evidence {
    pub(crate) answer: String,
    pub(crate) files: Vec<Output>,
    pub(crate) tool_calls: Value,
}

pub(crate) struct Output {
    /// Its path in the work folder.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    /// Its text or, for an office document, the XML of its content.
    text: Option<String>,
    /// The same without the markup.
    plain: Option<String>,
}

impl Evidence {
    /// It blocks.
    pub(crate) fn new(outcome: &Outcome, outputs: &Path, names: &[PathBuf]) -> Self {
        let output = |(number, name): (usize, &PathBuf)| {
            let path = outputs.join(name);
            let name = name.to_string_lossy().replace('\\', "/");
            if number >= MAX_FILES {
                return Output { name, path, text: None, plain: None };
            }
            let (text, plain) = match content_of(&path) {
                Some(xml) => (Some(xml.clone()), Some(without_markup(&xml))),
                None => (text_of(&path), text_of(&path)),
            };
            Output { name, path, text, plain }
        };
        let room = CALLS_ROOM / 2 / outcome.tool_calls().len().max(1);
        let tool_calls = outcome.tool_calls().iter().map(|call| {
            json!({
                "tool": call.name,
                "arguments": abridge(&call.arguments.to_string(), room),
                "result": abridge(&call.result, room),
                "failed": call.failed,
            })
        });
        let files = names.iter().enumerate().map(output).collect();
        Self { answer: outcome.text().into(), files, tool_calls: tool_calls.collect() }
    }

    /// The answer and each file's text, with where each is.
    pub(crate) fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        let files =
            self.files.iter().filter_map(|file| Some((&*file.name, file.plain.as_deref()?)));
        [("the answer", &*self.answer)].into_iter().chain(files)
    }

    /// Whether some file may have text that [`Self::texts`] lacks.
    pub(crate) fn has_unread_files(&self) -> bool {
        self.files.iter().any(|file| file.plain.is_none())
    }

    /// The images and PDFs, which a model can look at.
    pub(crate) fn media(&self) -> impl Iterator<Item = &Path> {
        let paths = self.files.iter().take(MAX_FILES).map(|file| file.path.as_path());
        paths.filter(|path| {
            path.extension()
                .is_some_and(|end| SHOWN_TYPES.iter().any(|it| end.eq_ignore_ascii_case(it)))
        })
    }

    pub(crate) fn to_json(&self) -> Value {
        let room = FILES_ROOM / self.texts().count().saturating_sub(1).max(1);
        let files = self.files.iter().take(MAX_FILES).map(|file| {
            json!({ "name": file.name, "content": file.text.as_ref().map(|text| abridge(text, room)) })
        });
        json!({
            "tool_calls": self.tool_calls,
            "number_of_files": self.files.len(),
            "files": files.collect::<Vec<_>>(),
            "answer": abridge(&self.answer, ANSWER_ROOM),
        })
    }
}

fn text_of(path: &Path) -> Option<String> {
    let text = decode(path, &hive_io::read_file(path, MAX_FILE_BYTES).ok()?).ok()?;
    (!text.contains('\0') && !text.starts_with("%PDF")).then_some(text)
}

fn content_of(path: &Path) -> Option<String> {
    let mut archive = zip::ZipArchive::new(File::open(path).ok()?).ok()?;
    let mut content = Vec::new();
    for index in 0..archive.len() {
        let part = archive.by_index(index).ok()?;
        let name = part.name_raw().to_vec();
        if CONTENT_PARTS.iter().any(|start| name.starts_with(start.as_bytes())) {
            content.extend([&b"\n--- "[..], &name, b"\n"].concat());
            let room = MAX_FILE_BYTES.saturating_sub(content.len() as u64);
            part.take(room).read_to_end(&mut content).ok()?;
        }
    }
    (!content.is_empty()).then(|| String::from_utf8_lossy(&content).into())
}

/// A word may be split across runs of text, so only the end of a paragraph or a cell parts them.
fn without_markup(xml: &str) -> String {
    let mut text = String::new();
    for (tag, after) in xml.split('<').filter_map(|piece| piece.split_once('>')) {
        let is_break = ["/w:p", "/a:p", "/text:p", "/si", "/c", "/f"].contains(&tag);
        let after = after.split("\n--- ").next().unwrap_or_default();
        text.extend([if is_break { "\n" } else { "" }, after]);
    }
    html_escape::decode_html_entities(&text).into()
}
