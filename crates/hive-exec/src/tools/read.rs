use std::fs::File;
use std::io;

use encoding_rs::Encoding;
use hive_core::text::{decode, read_at_most, shorten};
use hive_core::{Error, ErrorKind, Media, Result, ToolReply, ToolSpec};
use hive_io::blocking;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::work_file::WorkFile;
use super::{Action, Scope, spec};
use crate::{environment, paths};

const MAX_FILE_BYTES: usize = 64 * 1024 * 1024;

pub(super) struct ListSkillFiles;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Listing {
    skill: String,
}

impl Action for ListSkillFiles {
    type Arguments = Listing;

    fn spec(&self) -> ToolSpec {
        spec!(Listing, "list_skill_files", "List an active skill's own files.")
    }

    async fn act(&self, scope: &Scope, Listing { skill }: Listing) -> Result<ToolReply> {
        Ok(ToolReply::success(match scope.skill(&skill)?.files() {
            [] => "The skill has no files besides its instructions.".into(),
            files => shorten(&files.join("\n"), scope.max_output()).into_owned(),
        }))
    }
}

pub(super) struct ReadResource;

#[derive(Deserialize, JsonSchema)]
#[schemars(transform = without_encoding)]
pub(super) struct Resource {
    skill: String,
    #[serde(flatten)]
    range: Range,
}

/// A skill's own files are seldom in another encoding, and every request pays for the argument.
fn without_encoding(schema: &mut schemars::Schema) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.shift_remove("encoding");
    }
}

impl Action for ReadResource {
    type Arguments = Resource;

    fn spec(&self) -> ToolSpec {
        spec!(Resource, "read_resource", "Read one of an active skill's own files.")
    }

    async fn act(&self, scope: &Scope, Resource { skill, range }: Resource) -> Result<ToolReply> {
        let skill = scope.skill(&skill)?.clone();
        range.read(scope, move |path| paths::in_skill(&skill, path).map(File::open)).await
    }
}

pub(super) struct ReadFile;

impl Action for ReadFile {
    type Arguments = Range;

    fn spec(&self) -> ToolSpec {
        spec!(Range, "read_file", "Read a text, image or PDF in the work folder.")
    }

    async fn act(&self, scope: &Scope, range: Range) -> Result<ToolReply> {
        let folder = scope.session.folder().await?;
        let open = move |path: &str| {
            let (base, inside) = folder.place_of(path);
            let real = paths::resolve(&base, &[], inside, "the work folder")?;
            Ok(WorkFile::new(&base, &real).and_then(|it| it.open()))
        };
        range.read(scope, open).await
    }
}

// A part of a file, in characters: a range of lines could not reach into a long one.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Range {
    path: String,
    /// characters to skip
    offset: Option<usize>,
    /// characters to read
    limit: Option<usize>,
    encoding: Option<String>,
}

impl Range {
    async fn read(
        self,
        scope: &Scope,
        open: impl FnOnce(&str) -> Result<io::Result<File>> + Send + 'static,
    ) -> Result<ToolReply> {
        let start = self.offset.unwrap_or(0);
        let limit = self.limit.unwrap_or(usize::MAX).min(scope.max_output());
        let mask = environment::mask(scope.session.scripts());
        blocking(move || {
            let unreadable = |cause: &str| {
                Error::new(ErrorKind::InvalidInput, format!("cannot read `{}`: {cause}", self.path))
            };
            let bytes = read_bytes(open(&self.path)?).map_err(|cause| unreadable(&cause))?;
            if Media::is_meant(self.path.as_ref(), &bytes) {
                return Ok(ToolReply::success("").with_media(Media::new(&self.path, bytes)));
            }
            let text =
                text_of(&bytes, self.encoding.as_deref()).map_err(|cause| unreadable(&cause))?;
            let text = mask.apply(&text);
            let part: String = text.chars().skip(start).take(limit).collect();
            let (end, length) = (start.saturating_add(limit), text.chars().count());
            Ok(ToolReply::success(if end < length {
                format!("{part}\n[The file has {length} characters; go on with offset {end}.]")
            } else if part.is_empty() {
                format!("[The file has {length} characters.]")
            } else {
                part
            }))
        })
        .await
    }
}

/// A byte-order mark overrules the encoding that is named.
fn text_of(bytes: &[u8], encoding: Option<&str>) -> Result<String, String> {
    let label = encoding.filter(|label| !label.is_empty()).unwrap_or("UTF-8");
    let encoding = Encoding::for_label(label.as_bytes())
        .ok_or_else(|| format!("`{}` is not a known encoding", shorten(label, 50)))?;
    let (text, _, is_malformed) = encoding.decode(bytes);
    decode("".as_ref(), text.as_bytes()).ok().filter(|_| !is_malformed).ok_or_else(|| {
        format!(
            "it is not {label} text, an image or a PDF; if it is text, give `encoding`, such as \
             gb18030 (Chinese) or windows-1252 (Western)"
        )
    })
}

pub(crate) fn read_bytes(file: io::Result<File>) -> Result<Vec<u8>, String> {
    file.and_then(|it| read_at_most(it, MAX_FILE_BYTES)).map_err(|it| it.to_string())
}
