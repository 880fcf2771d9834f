//! What programs leave in a home or in `/tmp` for themselves. In doubt, a file is a result.

use std::collections::HashSet;

use regex_lite::Regex;
use walkdir::DirEntry;

use crate::pattern::pattern;

/// A skill's own hidden folder, such as `.notes`, is not among them.
const HIDDEN: &str = "\
    .tmp .cache .npm .bun .deno .yarn .cargo .gem .gradle .m2 .java .pki .dbus .fontconfig \
    .matplotlib .ipython .jupyter .keras .nv .mozilla .gnupg .gitconfig .wget-hsts .lesshst .bash_history \
    .python_history .node_repl_history .ses .X11-unix";

/// Within `.config`, `.local`, `.local/share` and `.local/state`, where a skill may keep its data too.
const PROGRAMS: &str = "\
    bin lib include libreoffice chromium google-chrome google-chrome-for-testing matplotlib fontconfig pip pipx uv \
    npm pnpm yarn go git configstore dconf pulse ibus gtk-3.0 gtk-4.0 pki applications mimeapps.list virtualenv \
    jupyter ipython inkscape imagemagick";

/// The folders and files that well-known programs make at the top.
fn programs_own() -> &'static Regex {
    pattern!(
        r"^(node-compile-cache|tsx-(cache-)?\d+|go-build\d*|hive-go-\w{6}(\.exe)?|hsperfdata_\w+|pytest-of-\w+|torchinductor_\w+|pymp-\w{8}",
        r"|pip-(install|build|ephem|unpack|metadata|req)[\w-]*-\w{8}|playwright(-artifacts|_\w+_profile)-\w{6}",
        r"|lo_socket_shim\.(c|so)|lu\w+\.tmp|\.?(org\.chromium|com\.google)\..*)$",
    )
}

/// What Python's `tempfile` and the program `mktemp` make up.
fn random_name() -> &'static Regex {
    pattern!(r"\btmp(?:[a-z0-9_]{8}|\.[A-Za-z0-9]{10})\b")
}

#[derive(Default)]
pub(super) struct Litter {
    /// The random names that a command or its output has had in it, and so means somebody to use.
    named: HashSet<String>,
}

impl Litter {
    pub(super) fn note_names(&mut self, text: &str) {
        if text.contains("tmp") {
            self.named.extend(random_name().find_iter(text).map(|name| name.as_str().to_owned()));
        }
    }

    pub(super) fn includes(&self, entry: &DirEntry) -> bool {
        let name = entry.file_name().to_string_lossy();
        if ["__pycache__", "node_modules"].contains(&&*name) {
            return true;
        }
        if entry.depth() > 1 {
            let parent = entry.path().parent().unwrap_or(entry.path());
            let shared = [".config", ".local", ".local/share", ".local/state"];
            return shared.iter().any(|folder| parent.ends_with(folder))
                && PROGRAMS.split(' ').any(|program| name.eq_ignore_ascii_case(program));
        }
        let random = random_name()
            .find(&name)
            .filter(|found| found.start() == 0)
            .map(|found| found.as_str());
        let is_empty = || entry.metadata().is_ok_and(|found| found.is_file() && found.len() == 0);
        let is_office_profile = || entry.path().join("user/registrymodifications.xcu").exists();
        HIDDEN.split(' ').any(|hidden| hidden == name)
            || programs_own().is_match(&name)
            || random.is_some_and(|random| {
                is_private(entry) && (is_empty() || !self.named.contains(random))
            })
            || entry.file_type().is_dir() && is_office_profile()
    }
}

/// A made-up name comes with a private mode. One that a person chose, such as `tmp_results`, does not.
fn is_private(entry: &DirEntry) -> bool {
    #[cfg(unix)]
    return entry
        .path()
        .symlink_metadata()
        .is_ok_and(|found| std::os::unix::fs::MetadataExt::mode(&found).trailing_zeros() >= 6);
    #[cfg(not(unix))]
    return entry.depth() == 1;
}
