//! What operating systems leave in folders and archives.

const NAMES: [&str; 17] = [
    ".AppleDouble",
    ".DS_Store",
    ".LSOverride",
    ".Spotlight-V100",
    ".TemporaryItems",
    ".Trashes",
    ".fseventsd",
    ".localized",
    "Icon\r",
    "__MACOSX",
    "$RECYCLE.BIN",
    "System Volume Information",
    "Thumbs.db",
    "desktop.ini",
    "ehthumbs.db",
    "ehthumbs_vista.db",
    ".directory",
];
/// Resource forks, Office's lock files, and what Linux keeps of deleted files.
const STARTS: [&str; 4] = ["._", "~$", ".Trash-", ".fuse_hidden"];
/// A download's mark, once it has been copied from Windows into WSL.
const ENDS: [&str; 2] = [":Zone.Identifier", "\u{f03a}Zone.Identifier"];

/// Whether an operating system made this file, or a folder on the way to it.
#[doc(hidden)]
pub fn is_system_litter(path: &str) -> bool {
    path.split('/').any(|name| {
        NAMES.iter().any(|litter| name.eq_ignore_ascii_case(litter))
            || STARTS.iter().any(|start| name.starts_with(start))
            || ENDS.iter().any(|end| name.ends_with(end))
    })
}
