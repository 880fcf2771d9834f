//! What differs on Windows. These are plain functions, so that their tests run everywhere.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::Runtime;

/// Where Git for Windows keeps its bash. The one on the PATH is often WSL's, which sees other paths.
pub(super) fn bash_beside(git: &Path) -> impl Iterator<Item = PathBuf> {
    git.ancestors().skip(2).take(2).map(|root| root.join("bin/bash.exe"))
}

/// A script's path as its runtime can read it.
pub(crate) fn script_argument(path: &Path, runtime: Runtime, on_windows: bool) -> OsString {
    let path = dunce::simplified(path);
    if on_windows && runtime == Runtime::Shell {
        return path.to_string_lossy().replace('\\', "/").into();
    }
    path.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_bash_is_found_and_gets_forward_slashes() {
        for git in ["C:/Git/cmd/git.exe", "C:/Git/mingw64/bin/git.exe"] {
            assert!(bash_beside(Path::new(git)).any(|it| it == Path::new("C:/Git/bin/bash.exe")));
        }
        let argument = |runtime| script_argument(Path::new(r"C:\s\a"), runtime, true);
        assert_eq!([argument(Runtime::Shell), argument(Runtime::Python)], ["C:/s/a", r"C:\s\a"]);
    }
}
