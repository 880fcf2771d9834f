//! Brings the files that scripts saved in their home or in `/tmp` into the work folder.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use cap_fs_ext::{DirExt, OpenOptionsSyncExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use regex_lite::Regex;
use walkdir::{DirEntry, WalkDir};

use crate::protected;

/// Within a script's home, its `TMPDIR`.
pub(crate) const TEMPORARY: &str = ".tmp";
/// What programs keep for themselves, by the start of its name.
const CACHES: &str = "\
    __pycache__ node_modules node-compile-cache tsx- go-build hsperfdata_ playwright- playwright_ \
    lo_socket_shim pip- pymp- pytest-of- matplotlib- torchinductor_";
/// The same at the top of a home or of `/tmp`. A skill's own hidden folder, such as `.notes`, is work.
const HIDDEN_CACHES: &str = "\
    .tmp .cache .config .local .npm .bun .deno .yarn .cargo .gem .gradle .m2 .java .pki .dbus .fontconfig \
    .matplotlib .ipython .jupyter .keras .nv .mozilla .gnupg .gitconfig .wget-hsts .lesshst .bash_history \
    .python_history .node_repl_history .X11-unix .org.chromium. .com.google.";

/// What `mkstemp` and `mktemp` make up.
static RANDOM_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\btmp(?:[a-z0-9_]{8}|\.[A-Za-z0-9]{10})\b").expect("it is a valid pattern")
});

type Stamp = (u64, Option<SystemTime>);

#[derive(Default)]
pub(crate) struct Strays {
    /// The random names that a script has printed, and so means somebody to use.
    printed: HashSet<String>,
    /// Each source that was copied, as it was then, with its copy.
    copied: HashMap<PathBuf, (Stamp, Copy)>,
}

struct Copy {
    name: PathBuf,
    stamp: Stamp,
}

impl Strays {
    pub(crate) fn note_output(&mut self, text: &str) {
        if text.contains("tmp") {
            self.printed.extend(RANDOM_NAME.find_iter(text).map(|name| name.as_str().to_owned()));
        }
    }

    /// Copies what has changed in `top/inside` to the folder `name` in `work`. It replaces only its own
    /// copies, and those only if nobody has changed them. It blocks.
    pub(crate) fn collect(
        &mut self,
        top: &Path,
        inside: &str,
        work: &Path,
        name: &str,
    ) -> io::Result<()> {
        let source = top.join(inside);
        let entries = WalkDir::new(&source).follow_root_links(false).min_depth(1).into_iter();
        let entries: Vec<DirEntry> =
            entries.filter_entry(|entry| !self.is_litter(entry)).flatten().collect();
        let mut outcome = Ok(());
        for entry in entries.iter().filter(|entry| entry.file_type().is_file()) {
            let Ok(metadata) = entry.metadata() else { continue };
            let stamp = (metadata.len(), metadata.modified().ok());
            let earlier = self.copied.get(entry.path());
            // A file that was mounted in `/tmp` has left an empty one.
            if stamp.0 == 0 || earlier.is_some_and(|(known, _)| *known == stamp) {
                continue;
            }
            let relative = entry.path().strip_prefix(&source).map_err(io::Error::other)?;
            let from = Path::new(inside).join(relative);
            let to: PathBuf =
                [OsStr::new(name)].into_iter().chain(relative).map(harmless).collect();
            match copy(top, &from, work, &to, earlier.map(|(_, copy)| copy)) {
                Ok(copy) => drop(self.copied.insert(entry.path().into(), (stamp, copy))),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => outcome = Err(cause),
            }
        }
        outcome
    }

    fn is_litter(&self, entry: &DirEntry) -> bool {
        let name = entry.file_name().to_string_lossy();
        let is_unnamed = || {
            let random = RANDOM_NAME.find(&name).filter(|found| found.start() == 0);
            random.is_some_and(|found| !self.printed.contains(found.as_str()))
                || Path::new(&*name).extension().is_some_and(|kind| kind == "tmp")
        };
        let is_hidden_cache = || {
            HIDDEN_CACHES
                .split(' ')
                .any(|cache| name == cache || cache.ends_with('.') && name.starts_with(cache))
        };
        entry.depth() == 1 && (is_hidden_cache() || is_unnamed())
            || CACHES.split(' ').any(|start| name.starts_with(start))
    }
}

/// A script's settings and hooks come back under a name that no program acts on, such as `_.git`.
fn harmless(name: &OsStr) -> OsString {
    let prefix = if protected::is_protected_name(name) { "_" } else { "" };
    [OsStr::new(prefix), name].into_iter().collect()
}

/// Through handles on both folders, since a running script may put a link or a pipe in either.
fn copy(
    top: &Path,
    from: &Path,
    work: &Path,
    to: &Path,
    earlier: Option<&Copy>,
) -> io::Result<Copy> {
    let mut options = OpenOptions::new();
    let source = Dir::open_ambient_dir(top, ambient_authority())?
        .open_with(from, options.read(true).nonblock(true))?
        .into_std();
    let size = source.metadata()?.len();

    let mut folder = Dir::open_ambient_dir(work, ambient_authority())?;
    for name in to.parent().into_iter().flatten() {
        folder.create_dir(name).ok();
        // A link could lead to a protected folder within the work folder.
        folder = folder.open_dir_nofollow(name)?;
    }
    let stamp_of = |name: &Path| {
        let metadata = folder.symlink_metadata(name)?;
        io::Result::Ok((
            metadata.len(),
            metadata.modified().ok().map(cap_std::time::SystemTime::into_std),
        ))
    };
    let mut name = PathBuf::from(to.file_name().unwrap_or_default());
    if let Some(earlier) =
        earlier.filter(|copy| stamp_of(&copy.name).is_ok_and(|stamp| stamp == copy.stamp))
    {
        folder.remove_file(&earlier.name)?;
        name.clone_from(&earlier.name);
    }
    for number in 2.. {
        if stamp_of(&name).is_err() {
            break;
        }
        let stem = to.file_stem().unwrap_or_default().display();
        name = PathBuf::from(format!("{stem}-{number}"))
            .with_added_extension(to.extension().unwrap_or_default());
    }
    let mut target =
        folder.open_with(&name, OpenOptions::new().write(true).create_new(true))?.into_std();
    io::copy(&mut io::Read::take(source, size), &mut target)?;
    Ok(Copy { stamp: stamp_of(&name)?, name })
}
