//! tar.gz and zip, to and from memory.

use std::io::{self, Cursor, Read, Write};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use hive_admit::{Bundle, File};
use hive_core::{Error, ErrorKind, Result};
use tar::EntryType;
use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipArchive, ZipWriter};

use crate::footprint::{MAX_BYTES, MAX_ENTRIES};

const GZIP: &[u8] = b"\x1f\x8b";
const ZIP: &[u8] = b"PK\x03\x04";

pub(crate) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(GZIP) || bytes.starts_with(ZIP)
}

/// Nothing reaches the disk, so no path or link in the archive can act on it.
pub(crate) fn unpack(bytes: &[u8]) -> Result<Bundle> {
    let mut unpacked = Unpacked::default();
    let result = if bytes.starts_with(ZIP) { unpacked.zip(bytes) } else { unpacked.tar(bytes) };
    let bundle = result
        .map_err(|cause| refused(cause.to_string()))
        .and_then(|()| Bundle::new(unpacked.files));
    let bundle = bundle.map_err(|it| it.context("the archive is refused"))?;
    if let Some((path, target)) = bundle.escaping_links().next() {
        return Err(refused(format!(
            "the archive is refused: `{path}` links to `{target}`, outside it"
        )));
    }
    Ok(bundle)
}

fn refused(message: String) -> Error {
    Error::new(ErrorKind::InvalidSkill, message)
}

#[derive(Default)]
struct Unpacked {
    files: Vec<(String, File)>,
    entries: usize,
    bytes: u64,
}

impl Unpacked {
    fn tar(&mut self, bytes: &[u8]) -> io::Result<()> {
        // The crate reads long names whole, before they can be counted.
        let stream = MultiGzDecoder::new(bytes).take(MAX_BYTES + MAX_BYTES / 4);
        let mut archive = tar::Archive::new(stream);
        for entry in archive.entries()? {
            let entry = entry?;
            let text = |bytes: &[u8]| {
                String::from_utf8(bytes.into()).map_err(|_| io::Error::other("a name is not UTF-8"))
            };
            let (kind, path) =
                (entry.header().entry_type(), self.path(&text(&entry.path_bytes())?)?);
            let target = text(&entry.link_name_bytes().unwrap_or_default())?;
            let file = match kind {
                EntryType::Directory | EntryType::XGlobalHeader => continue,
                EntryType::Regular => {
                    let is_executable = entry.header().mode()? & 0o100 != 0;
                    File::Regular { bytes: self.read(entry.size(), entry)?, is_executable }
                }
                EntryType::Symlink => File::Link(target),
                // To the same file, as a symbolic link from the entry's folder.
                EntryType::Link => {
                    File::Link("../".repeat(path.matches('/').count()) + &self.path(&target)?)
                }
                _ => {
                    return Err(io::Error::other(format!(
                        "`{path}` is not a file, a folder or a link"
                    )));
                }
            };
            self.files.push((path, file));
        }
        // Only the end of the stream has the checksum.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
    }

    fn zip(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut archive = ZipArchive::new(Cursor::new(bytes))?;
        for position in 0..archive.len() {
            let entry = archive.by_index(position)?;
            // Windows PowerShell writes backslashes.
            let name = entry.name()?.replace('\\', "/");
            let (path, is_link) = (self.path(&name)?, entry.is_symlink());
            let is_executable = entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
            if !name.ends_with('/') {
                let bytes = self.read(entry.size(), entry)?;
                let file = if is_link {
                    File::Link(String::from_utf8_lossy(&bytes).into())
                } else {
                    File::Regular { bytes, is_executable }
                };
                self.files.push((path, file));
            }
        }
        Ok(())
    }

    fn path(&mut self, name: &str) -> io::Result<String> {
        self.entries += 1;
        if self.entries > MAX_ENTRIES {
            return Err(io::Error::other(format!("it has more than {MAX_ENTRIES} entries")));
        }
        let path = name.trim_start_matches("./").trim_end_matches('/');
        if !matches!(path, "" | ".") {
            Bundle::check_path(path).map_err(io::Error::other)?;
        }
        Ok(path.into())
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

pub(crate) fn mode(file: &File) -> u32 {
    if matches!(file, File::Regular { is_executable: true, .. }) { 0o755 } else { 0o644 }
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
                prop_assert_eq!(&unpack(&packed).unwrap(), &bundle);
                prop_assert!(unpack(&packed[..cut.index(packed.len())]).ok().is_none_or(|it| it == bundle));
            }
        }
    }
}
