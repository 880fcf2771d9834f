use hive_core::{Error, ErrorKind, Result, ToolReply, ToolSpec};
use hive_io::blocking;
use schemars::JsonSchema;
use serde::Deserialize;

use super::read::read_bytes;
use super::work_file::WorkFile;
use super::{Action, Scope, spec};
use crate::paths;

pub(super) struct WriteFile;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Content {
    path: String,
    content: String,
}

impl Action for WriteFile {
    type Arguments = Content;

    fn spec(&self) -> ToolSpec {
        spec!(Content, "write_file", "Write a text file in the work folder.")
    }

    async fn act(&self, scope: &Scope, Content { path, content }: Content) -> Result<ToolReply> {
        scope.session.write_file(&path, content.into_bytes()).await?;
        Ok(ToolReply::success(format!("Wrote {path}.")))
    }
}

pub(super) struct EditFile;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Edit {
    path: String,
    old_string: String,
    new_string: String,
}

impl Action for EditFile {
    type Arguments = Edit;

    fn spec(&self) -> ToolSpec {
        spec!(Edit, "edit_file", "Replace text that occurs once in a file in the work folder.")
    }

    async fn act(&self, scope: &Scope, edit: Edit) -> Result<ToolReply> {
        let (folder, session) = (scope.session.folder().await?, scope.session.clone());
        blocking(move || {
            let (base, inside) = folder.place_of(&edit.path);
            let file = paths::resolve(&base, &[], inside, "the work folder")?;
            folder.check_change(&file, &edit.path, session.scripts())?;
            let file = WorkFile::new(&base, &file).map_err(|it| mistake(&edit.path, &it))?;
            let text = edit.apply(&file).map_err(|cause| mistake(&edit.path, &cause))?;
            file.replace(text.as_bytes()).map_err(|cause| mistake(&edit.path, &cause))?;
            Ok(ToolReply::success(format!("Edited {}.", edit.path)))
        })
        .await
    }
}

impl Edit {
    fn apply(&self, file: &WorkFile) -> Result<String, String> {
        let text =
            String::from_utf8(read_bytes(file.open())?).map_err(|_| "it is not UTF-8 text")?;
        // `read_file` shows every line ending as `\n`, and the file keeps its own.
        let is_crlf =
            text.contains("\r\n") && text.matches("\r\n").count() == text.matches('\n').count();
        let spell = |it: &str| {
            if is_crlf { it.replace("\r\n", "\n").replace('\n', "\r\n") } else { it.to_owned() }
        };
        let (old, new) = (spell(&self.old_string), spell(&self.new_string));
        match text.matches(&old).count() {
            1 => Ok(text.replacen(&old, &new, 1)),
            _ if old.is_empty() => {
                Err("`old_string` is empty; `write_file` writes a whole file".into())
            }
            0 => Err("`old_string` is not in it".into()),
            count => {
                Err(format!("`old_string` is in it {count} times; give more of the text around it"))
            }
        }
    }
}

fn mistake(path: &str, cause: &dyn std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("cannot change `{path}`: {cause}"))
}
