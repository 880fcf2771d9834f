//! tar.gz and zip, to and from memory.

use std::borrow::Cow;
use std::io::{self, Cursor, Read, Write};

use encoding_rs::GBK;
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use hive_admit::{Bundle, File};
use hive_core::{Error, ErrorKind, Result};
use hive_registry::content::mode;
use hive_registry::skill_paths::{MAX_BYTES, MAX_ENTRIES};
use tar::EntryType;
use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipArchive, ZipWriter};

const GZIP: &[u8] = b"\x1f\x8b";
const ZIP: &[u8] = b"PK\x03\x04";

pub(crate) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(GZIP) || bytes.starts_with(ZIP)
}

/// Nothing reaches the disk, so no path or link in the archive can act on it.
pub(crate) fn unpack(bytes: &[u8], warn: &dyn Fn(String)) -> Result<Bundle> {
    let mut unpacked = Unpacked::default();
    let result = if bytes.starts_with(ZIP) { unpacked.zip(bytes) } else { unpacked.tar(bytes) };
    let bundle =
        result.map_err(|cause| refused(cause.to_string())).and_then(|()| unpacked.named(warn));
    bundle.map_err(|error| error.context("the archive is refused"))
}

fn refused(message: String) -> Error {
    Error::new(ErrorKind::InvalidSkill, message)
}

#[derive(Default)]
struct Unpacked {
    entries: Vec<Entry>,
    bytes: u64,
}

struct Entry {
    name: Vec<u8>,
    /// The name by the rules of the archive's format, which for a zip that is not UTF-8 are DOS's.
    formal_name: Option<String>,
    content: Content,
}

enum Content {
    Folder,
    File(File),
    /// To the entry of this name.
    HardLink(Vec<u8>),
}

impl Unpacked {
    fn tar(&mut self, bytes: &[u8]) -> io::Result<()> {
        // The crate reads long names whole, before they can be counted.
        let stream = MultiGzDecoder::new(bytes).take(MAX_BYTES + MAX_BYTES / 4);
        let mut archive = tar::Archive::new(stream);
        for entry in archive.entries()? {
            let entry = entry?;
            let name = entry.path_bytes().into_owned();
            let target = entry.link_name_bytes().unwrap_or_default().into_owned();
            let content = match entry.header().entry_type() {
                EntryType::XGlobalHeader => continue,
                EntryType::Directory => Content::Folder,
                EntryType::Regular => {
                    let is_executable = entry.header().mode()? & 0o100 != 0;
                    let bytes = self.read(entry.size(), entry)?;
                    Content::File(File::Regular { bytes, is_executable })
                }
                EntryType::Symlink => {
                    Content::File(File::Link(String::from_utf8_lossy(&target).into()))
                }
                EntryType::Link => Content::HardLink(target),
                _ => {
                    let name = String::from_utf8_lossy(&name);
                    let message = format!("`{name}` is not a file, a folder or a link");
                    return Err(io::Error::other(message));
                }
            };
            self.add(Entry { formal_name: String::from_utf8(name.clone()).ok(), name, content })?;
        }
        // Only the end of the stream has the checksum.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
    }

    fn zip(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut archive = ZipArchive::new(Cursor::new(bytes))?;
        for position in 0..archive.len() {
            let entry = archive.by_index(position)?;
            let (name, formal_name) = (entry.name_raw().to_vec(), Some(entry.name()?.into_owned()));
            let is_link = entry.is_symlink();
            let is_executable = entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
            let bytes = self.read(entry.size(), entry)?;
            let file = if is_link {
                File::Link(String::from_utf8_lossy(&bytes).into())
            } else {
                File::Regular { bytes, is_executable }
            };
            self.add(Entry { name, formal_name, content: Content::File(file) })?;
        }
        Ok(())
    }

    fn add(&mut self, entry: Entry) -> io::Result<()> {
        if self.entries.len() == MAX_ENTRIES {
            return Err(io::Error::other(format!("it has more than {MAX_ENTRIES} entries")));
        }
        self.entries.push(entry);
        Ok(())
    }

    /// Windows writes names in its own code page, and does not say which that is.
    fn named(self, warn: &dyn Fn(String)) -> Result<Bundle> {
        let gbk = |name: &[u8]| {
            GBK.decode_without_bom_handling_and_without_replacement(name).map(Cow::into_owned)
        };
        let unusual = self.entries.iter().position(|entry| str::from_utf8(&entry.name).is_err());
        let is_gbk = unusual.is_some() && self.entries.iter().all(|it| gbk(&it.name).is_some());
        let mut files = Vec::new();
        for (position, Entry { name, formal_name, content }) in self.entries.into_iter().enumerate()
        {
            let name = if is_gbk { gbk(&name) } else { formal_name }.ok_or_else(|| {
                refused(format!("the name `{}` is not UTF-8", String::from_utf8_lossy(&name)))
            })?;
            if unusual == Some(position) {
                warn(format!(
                    "the archive's names are not UTF-8, and are read as {}, such as `{name}`; if \
                     that is wrong, unpack it yourself and name the folder",
                    if is_gbk { "GBK" } else { "code page 437" }
                ));
            }
            let path = path(&name)?;
            match content {
                _ if name.ends_with(['/', '\\']) => {}
                Content::Folder => {}
                Content::File(file) => files.push((path, file)),
                // To the same file, as a symbolic link from the entry's folder.
                Content::HardLink(target) => {
                    let target = gbk(&target)
                        .filter(|_| is_gbk)
                        .unwrap_or_else(|| String::from_utf8_lossy(&target).into());
                    let target = "../".repeat(path.matches('/').count()) + &self::path(&target)?;
                    files.push((path, File::Link(target)));
                }
            }
        }
        Bundle::new(files)
    }

    fn read(&mut self, size: u64, entry: impl Read) -> io::Result<Vec<u8>> {
        self.bytes = self.bytes.saturating_add(size);
        if self.bytes > MAX_BYTES {
            return Err(io::Error::other(format!(
                "it expands to more than {} MiB",
                MAX_BYTES >> 20
            )));
        }
        let mut bytes = Vec::new();
        if entry.take(size + 1).read_to_end(&mut bytes)? as u64 != size {
            return Err(io::Error::other("an entry is not of the size that it declares"));
        }
        Ok(bytes)
    }
}

/// Windows PowerShell writes backslashes.
fn path(name: &str) -> Result<String> {
    let name = name.replace('\\', "/");
    let path = name.trim_start_matches("./").trim_end_matches('/');
    if !matches!(path, "" | ".") {
        Bundle::check_path(path)?;
    }
    Ok(path.into())
}

/// The same files give the same bytes: there are no times, owners or modes but the executable bit.
pub(crate) fn tar_gz(bundle: &Bundle) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::best()));
    for (path, file) in bundle.files() {
        let mut header = tar::Header::new_ustar();
        header.set_mode(mode(file));
        header.set_mtime(0);
        header.set_size(file.bytes().unwrap_or_default().len() as u64);
        match file {
            File::Regular { bytes, .. } => {
                archive.append_data(&mut header, path, bytes.as_slice())?;
            }
            File::Link(target) => {
                header.set_entry_type(EntryType::Symlink);
                archive.append_link(&mut header, path, target)?;
            }
        }
    }
    archive.into_inner()?.finish()
}

/// The same as a zip, with `prefix` in front of each path.
pub(crate) fn zip(bundle: &Bundle, prefix: &str) -> io::Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, file) in bundle.files() {
        let options = SimpleFileOptions::default()
            .last_modified_time(DateTime::default())
            .unix_permissions(mode(file));
        match file {
            File::Regular { bytes, .. } => {
                archive.start_file([prefix, path].concat(), options)?;
                archive.write_all(bytes)?;
            }
            File::Link(target) => archive.add_symlink([prefix, path].concat(), target, options)?,
        }
    }
    Ok(archive.finish()?.into_inner())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn packing_loses_nothing_and_damage_never_passes_for_the_content(
            files in prop::collection::btree_map("([a-c文 ]{1,60}/){0,3}[a-z]{1,9}\\.md", (any::<Vec<u8>>(), any::<bool>()), 1..5),
            cut in any::<prop::sample::Index>(),
        ) {
            let files = files.into_iter().map(|(path, (bytes, is_executable))| (path, File::Regular { bytes, is_executable }));
            let bundle = Bundle::new(files).unwrap();
            for packed in [tar_gz(&bundle).unwrap(), zip(&bundle, "").unwrap()] {
                prop_assert_eq!(&unpack(&packed, &drop).unwrap(), &bundle);
                prop_assert!(unpack(&packed[..cut.index(packed.len())], &drop).ok().is_none_or(|it| it == bundle));
            }
        }
    }
}
