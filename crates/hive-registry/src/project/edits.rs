//! Whether an installed skill has been edited.

use hive_admit::{Bundle, Digest, File, is_system_litter};

/// Whether a folder's content has this digest but for what nobody typed: an operating system's
/// litter, and the line endings that git gives a checkout.
pub fn is_unedited(found: &Bundle, digest: Digest) -> bool {
    let clean = found.without_litter();
    let with_newlines = || {
        let files = clean.files().map(|(path, file)| (path.to_owned(), with_newlines(file)));
        Bundle::new(files).is_ok_and(|bundle| bundle.digest() == digest)
    };
    found.digest() == digest || clean.digest() == digest || with_newlines()
}

/// The same, where the original is at hand. It may have line endings of both kinds.
pub fn is_copy(found: &Bundle, original: &Bundle) -> bool {
    let plain = |bundle: &Bundle| {
        let files = bundle.files().filter(|(path, _)| !is_system_litter(path));
        files.map(|(path, file)| (path.to_owned(), with_newlines(file))).collect::<Vec<_>>()
    };
    plain(found) == plain(original)
}

/// As git, this takes a file with a null byte for binary.
pub fn with_newlines(file: &File) -> File {
    let Some(bytes) = file.bytes() else { return file.clone() };
    if bytes.contains(&0) {
        return File::plain(bytes);
    }
    let is_kept = |(at, byte): &(usize, &u8)| **byte != b'\r' || bytes.get(at + 1) != Some(&b'\n');
    File::plain(bytes.iter().enumerate().filter(is_kept).map(|(_, byte)| *byte).collect::<Vec<_>>())
}
