use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use hive_core::{Diagnostic, Parser, SkillFiles};

/// Seven times the largest of 4,720 public SKILL.md files.
const MAX_BYTES: u64 = 2 * 1024 * 1024;

/// Reads the files that the parser asks for from a skill's folder. Their names may be in any case.
pub(crate) fn read_skill(folder: &Path, parser: &dyn Parser) -> Result<SkillFiles, Diagnostic> {
    let fault =
        |path: &Path, cause| Diagnostic::error(path, format!("cannot be read: {cause}")).at(1);
    let entries = fs::read_dir(folder).map_err(|cause| fault(folder, cause))?;
    let present: Vec<String> =
        entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();

    let mut files = SkillFiles::new(folder);
    for &wanted in parser.files() {
        let spellings = present.iter().filter(|name| name.eq_ignore_ascii_case(wanted));
        let name = match spellings.min_by_key(|name| (*name != wanted, *name)) {
            Some(name) => name.as_str(),
            None if wanted.contains('/') && folder.join(wanted).exists() => wanted,
            None => continue,
        };
        let path = folder.join(name);
        let bytes = check_link(&path).and_then(|()| read_bounded(&path));
        files = files.with(name, bytes.map_err(|cause| fault(&path, cause))?);
    }
    Ok(files)
}

/// Reads a regular file of at most 2 MiB. A pipe or a device, which may never end, is refused.
pub fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
    }
    let mut bytes = Vec::with_capacity(usize::try_from(metadata.len()).unwrap_or_default());
    File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Dotfile managers link single files, but a SKILL.md that leads to a key must not reach a model.
fn check_link(path: &Path) -> io::Result<()> {
    if !path.is_symlink() {
        return Ok(());
    }
    let target = path.canonicalize()?;
    let name = |path: &Path| path.file_name().map(OsStr::to_ascii_lowercase);
    let folder = path.parent().unwrap_or(path).canonicalize()?;
    if name(&target) == name(path) || target.starts_with(folder) {
        return Ok(());
    }
    Err(io::Error::other("it links to a file of another name outside the skill"))
}
