use std::ffi::{OsStr, OsString};
use std::fs::{self, File, FileType};
use std::io;
use std::path::Path;

use hive_core::text::{decode_lossy, read_at_most};
use hive_core::{Diagnostic, Error, ErrorKind, Parser, Result, SkillFiles};
use serde_json::Value;

/// Seven times the largest of 4,720 public SKILL.md files.
const MAX_BYTES: u64 = 2 * 1024 * 1024;

/// A folder's entries, by name.
pub(crate) struct Listing(pub(crate) Vec<(OsString, FileType)>);

impl Listing {
    pub(crate) fn of(folder: &Path) -> io::Result<Self> {
        let entries =
            fs::read_dir(folder)?.map(|it| it.and_then(|it| Ok((it.file_name(), it.file_type()?))));
        let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(Self(entries))
    }

    pub(crate) fn is_skill(&self, parser: &dyn Parser) -> bool {
        parser.files().iter().any(|file| self.find(file).is_some())
    }

    /// The parser's files that would be in a subfolder, if that is there.
    pub(crate) fn nested<'a>(&self, parser: &'a dyn Parser) -> impl Iterator<Item = &'a str> {
        let is_nested =
            |file: &&str| file.split_once('/').is_some_and(|it| self.find(it.0).is_some());
        parser.files().iter().copied().filter(is_nested)
    }

    /// Reads the files that the parser asks for.
    pub(crate) fn read(
        &self,
        folder: &Path,
        parser: &dyn Parser,
    ) -> Result<SkillFiles, Diagnostic> {
        let direct = parser.files().iter().filter_map(|wanted| self.find(wanted));
        let nested = self.nested(parser).filter(|name| folder.join(name).exists());
        let mut files = SkillFiles::new(folder);
        for (name, is_link) in
            direct.chain(nested.map(|name| (name, folder.join(name).is_symlink())))
        {
            let path = folder.join(name);
            let bytes =
                if is_link { check_link(&path) } else { Ok(()) }.and_then(|()| read_bounded(&path));
            files = files.with(name, bytes.map_err(|cause| unreadable(&path, &cause))?);
        }
        Ok(files)
    }

    /// The entry of this name in any letter case, and whether it is a link.
    fn find(&self, wanted: &str) -> Option<(&str, bool)> {
        let spellings = self.0.iter().filter(|(name, _)| name.eq_ignore_ascii_case(wanted));
        let (name, kind) = spellings.min_by_key(|(name, _)| name != wanted)?;
        Some((name.to_str()?, kind.is_symlink()))
    }
}

pub(crate) fn unreadable(path: &Path, cause: &io::Error) -> Diagnostic {
    Diagnostic::error(path, format!("cannot be read: {cause}")).at(1)
}

/// Reads a regular file of at most 2 MiB. A pipe or a device, which may never end, is refused.
pub fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    hive_io::read_file(path, MAX_BYTES)
}

/// Dotfile managers link single files, but a SKILL.md that leads to a key must not reach a model.
fn check_link(path: &Path) -> io::Result<()> {
    let target = path.canonicalize()?;
    let name = |path: &Path| path.file_name().map(OsStr::to_ascii_lowercase);
    let folder = path.parent().unwrap_or(path).canonicalize()?;
    if name(&target) == name(path) || target.starts_with(folder) {
        return Ok(());
    }
    Err(io::Error::other("it links to a file of another name outside the skill"))
}

/// Reads a file of JSON or YAML, and says what in it its author probably did not mean. It blocks.
pub fn read_document(path: &Path) -> Result<(Value, Vec<String>)> {
    let invalid = |message: String| Error::new(ErrorKind::InvalidInput, message);
    let bytes = File::open(path)
        .and_then(|file| read_at_most(file, hive_parse::MAX_DOCUMENT_BYTES))
        .map_err(|cause| invalid(Error::io("read", path, &cause).message().into()))?;
    let value =
        hive_parse::read_document(path, &bytes).map_err(|fault| invalid(fault.to_string()))?;
    Ok((value, hive_parse::cut_values(path, &bytes)))
}

/// Reads a key from a PEM file. It blocks.
pub fn read_key<K>(file: &Path, parse: impl FnOnce(&str) -> Result<K>) -> Result<K> {
    let bytes = read_bounded(file).map_err(|cause| {
        Error::new(ErrorKind::InvalidInput, Error::io("read the key", file, &cause).message())
    })?;
    parse(&decode_lossy(&bytes).0)
        .map_err(|error| error.context(format_args!("cannot use the key {}", file.display())))
}
