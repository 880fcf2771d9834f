//! Commands that skills take for granted, and that cannot work confined as they are.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

const SCRIPT: &str = include_str!("../shims/stand_in.sh");
const MKTEMP: &str = include_str!("../shims/mktemp.sh");
const NAMES: &[&str] = &["python", "pip", "pip3", "npm", "uv", "uvx", "pipx", "npx", "bunx", "tsx"];

/// The folder in the cache that holds them, which is written if it is missing. It blocks.
pub(crate) fn folder(cache: &Path) -> io::Result<PathBuf> {
    let version = BuildHasherDefault::<DefaultHasher>::new().hash_one((SCRIPT, NAMES, MKTEMP));
    let folder = cache.join(format!("bin-{version:016x}"));
    if !folder.is_dir() {
        fs::create_dir_all(cache)?;
        let draft = tempfile::tempdir_in(cache)?;
        let mktemp = cfg!(target_os = "macos").then_some(("mktemp", MKTEMP));
        for (name, script) in NAMES.iter().map(|name| (*name, SCRIPT)).chain(mktemp) {
            let path = draft.path().join(name);
            fs::write(&path, script)?;
            #[cfg(unix)]
            fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        }
        // Another run may have come first.
        fs::rename(draft.path(), &folder)
            .or_else(|cause| folder.is_dir().then_some(()).ok_or(cause))?;
    }
    Ok(folder)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn mktemp_is_given_a_template_in_tmpdir_unless_it_has_a_place() {
        // As on macOS, the real program does not heed the variable.
        let script = MKTEMP.replace("exec /usr", "exec env -u TMPDIR /usr");
        let own = tempfile::tempdir().unwrap();
        for (arguments, start, is_folder) in [
            ("", "tmp.", false),
            ("-d", "tmp.", true),
            ("-t a", "a.", false),
            ("-dt b.XXXX", "b.", true),
            ("-d c.XXXX", "c.", true),
        ] {
            let mut shell = std::process::Command::new("sh");
            shell.args(["-c", &script, "mktemp"]).args(arguments.split_whitespace());
            let printed =
                shell.current_dir(&own).env("TMPDIR", own.path()).output().unwrap().stdout;
            let made = own.path().join(str::from_utf8(&printed).unwrap().trim());
            assert!(
                made.to_string_lossy().starts_with(&*own.path().join(start).to_string_lossy()),
                "{made:?}"
            );
            assert_eq!((made.exists(), made.is_dir()), (true, is_folder), "{arguments}");
        }
    }
}
