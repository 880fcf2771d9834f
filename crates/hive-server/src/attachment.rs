//! The files that come with a message, on their way into a work folder.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hive_facade::Error;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::failure::{Answer, Failure};
use crate::folder;
use crate::tenant::Tenant;

const MAX_FILES: usize = 1000;

#[derive(Clone)]
pub(crate) enum Attachment {
    /// By the id that `/uploads` or `/v1/files` gave.
    Stored(String),
    Inline {
        name: String,
        bytes: Vec<u8>,
    },
}

impl Attachment {
    /// Reads a `data:` URL or plain Base64. A file with no name gets one from its content.
    pub(crate) fn inline(name: Option<&str>, data: &str) -> Answer<Self> {
        let (header, encoded) = match data.strip_prefix("data:") {
            Some(rest) => rest.split_once(";base64,").unwrap_or(("", data)),
            // The server would fetch it with its own access to the network.
            None if data.starts_with("http://") || data.starts_with("https://") => {
                let failure = Failure::invalid("the server fetches no file by its URL");
                return Err(failure
                    .code("unsupported_value")
                    .hint("send it as a data: URL, or to /v1/files"));
            }
            None => ("", data),
        };
        let bytes = decode(encoded)?;
        let name = match name {
            Some(name) => base_name(name)?,
            None => format!("file-{}.{}", &digest(&bytes)[..8], extension(header)),
        };
        Ok(Self::Inline { name, bytes })
    }

    pub(crate) fn label(&self) -> &str {
        let (Self::Stored(label) | Self::Inline { name: label, .. }) = self;
        label
    }

    /// What tells it from another.
    pub(crate) fn identity(&self) -> String {
        match self {
            Self::Stored(id) => id.clone(),
            Self::Inline { name, bytes } => format!("{} {name}", digest(bytes)),
        }
    }
}

pub(crate) fn decode(base64: &str) -> Answer<Vec<u8>> {
    let bytes = BASE64_STANDARD.decode(base64.replace(char::is_whitespace, ""));
    bytes.map_err(|_| Failure::invalid("a file's data must be Base64"))
}

/// Some clients send the whole path that a file had on their machine.
pub(crate) fn base_name(path: &str) -> Answer<String> {
    let name = path.rsplit(['/', '\\']).next().filter(|name| folder::is_file_name(name));
    name.map(str::to_owned).ok_or_else(|| {
        Failure::invalid("a file's name must have from 1 to 255 bytes, and no control character")
            .param("filename")
    })
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn extension(header: &str) -> &str {
    let media_type = header.split(';').next().unwrap_or_default();
    let known = mime_guess::get_mime_extensions_str(media_type).unwrap_or_default();
    let subtype = media_type.rsplit('/').next().unwrap_or_default();
    let usual = known.iter().find(|known| [subtype, "txt"].contains(known));
    usual.or(known.first()).unwrap_or(&"bin")
}

/// A message's files, where no script can change them.
#[derive(Default)]
pub(crate) struct Inputs {
    pub(crate) paths: Vec<PathBuf>,
    /// The folders of those that are not stored elsewhere.
    drafts: Vec<TempDir>,
}

impl Inputs {
    pub(crate) async fn stage(tenant: &Tenant, attachments: Vec<Attachment>) -> Answer<Self> {
        if attachments.len() > MAX_FILES {
            return Err(Failure::invalid(format!("a request may bring {MAX_FILES} files")));
        }
        if !attachments.is_empty() {
            tenant.quota.take(0).await?;
        }
        let mut inputs = Self::default();
        let mut seen = HashSet::new();
        let mut counts = HashMap::new();
        for attachment in attachments {
            if !seen.insert(attachment.identity()) {
                continue;
            }
            let (name, content) = match attachment {
                Attachment::Stored(id) => {
                    let path = tenant.stored_file(&id).await?;
                    (
                        path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                        Content::Stored(path),
                    )
                }
                Attachment::Inline { name, bytes } => (name, Content::Inline(bytes)),
            };
            match (
                *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1),
                content,
            ) {
                (1, Content::Stored(path)) => inputs.paths.push(path),
                (1, content) => inputs.write(tenant, name, content).await?,
                // Two files may have one name, as pasted images do. Its end has the type.
                (count, content) => {
                    let end = &name[name.ceil_char_boundary(name.len().saturating_sub(250))..];
                    inputs.write(tenant, format!("{count}-{end}"), content).await?;
                }
            }
        }
        Ok(inputs)
    }

    async fn write(&mut self, tenant: &Tenant, name: String, content: Content) -> Answer<()> {
        // What a killed server leaves there is removed with the old uploads.
        let uploads = tenant.folder.join("uploads");
        let write = move || {
            let write = || {
                std::fs::create_dir_all(&uploads)?;
                let draft = tempfile::tempdir_in(&uploads)?;
                let path = draft.path().join(name);
                match content {
                    Content::Stored(source) => std::fs::copy(source, &path).map(drop)?,
                    Content::Inline(bytes) => std::fs::write(&path, bytes)?,
                }
                Ok((draft, path))
            };
            write().map_err(|cause| Error::io("write in", &uploads, &cause))
        };
        let (draft, path) = hive_io::blocking(write).await?;
        self.drafts.push(draft);
        self.paths.push(path);
        Ok(())
    }

    /// A file that is sent again takes the place of the earlier one, which a run would refuse to do.
    pub(crate) async fn replace_earlier(&self, work: &Path) -> hive_facade::Result<()> {
        for path in self.paths.clone() {
            let work = work.to_owned();
            let replace = move || {
                let name = path.file_name().unwrap_or_default();
                match work.join(name).symlink_metadata() {
                    Ok(earlier) if !earlier.is_dir() => {}
                    // The run refuses a folder of that name itself.
                    _ => return Ok(()),
                }
                let written = std::fs::read(&path)
                    .and_then(|bytes| folder::write(&work, &name.to_string_lossy(), &bytes));
                written.map_err(|cause| Error::io("replace", Path::new(name), &cause))
            };
            hive_io::blocking(replace).await?;
        }
        Ok(())
    }
}

enum Content {
    Stored(PathBuf),
    Inline(Vec<u8>),
}
