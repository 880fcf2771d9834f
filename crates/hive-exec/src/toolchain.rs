//! Which program runs a script on this machine or in an image, and what that program needs to read.

mod image;
mod probe;
pub(crate) mod stand_ins;
pub(crate) mod version;
pub(crate) mod windows;

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Result, Setting};
use hive_sandbox::{Backend, Image};
use pep440_rs::VersionSpecifiers;
use tokio::sync::OnceCell;

use self::image::Contents;
pub(crate) use self::probe::python_at;
use crate::{Runtime, Scripts};

/// What to try when `python3` is not the version that a script asks for.
const OTHER_PYTHONS: &[&str] = &[
    "python3.15",
    "python3.14",
    "python3.13",
    "python3.12",
    "python3.11",
    "python3.10",
    "python3.9",
];

/// The program that serves a [`Runtime`] on this machine.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interpreter {
    /// What it is called in the runtime's chain, such as `deno`.
    pub name: &'static str,
    /// The real executable, not a version manager's shim.
    pub program: PathBuf,
    /// Its version, as it gives it.
    pub version: String,
    /// What goes in front of a script's path.
    pub(crate) args: Vec<OsString>,
    /// What it reads besides the system's folders.
    pub(crate) reads: Vec<PathBuf>,
    /// Those that it has, if it is in an image, where the host cannot look.
    packages: Option<Arc<HashSet<String>>>,
}

impl Interpreter {
    /// Whether this Python has a package itself, by its name as the index compares names.
    pub(crate) fn has_package(&self, name: &str) -> bool {
        if let Some(packages) = &self.packages {
            return packages.contains(name);
        }
        let version = self.version.split('.').take(2).collect::<Vec<_>>().join(".");
        let places =
            [format!("lib/python{version}/site-packages"), "lib/python3/dist-packages".into()];
        let prefix = self.program.ancestors().nth(2).unwrap_or(&self.program);
        let start = format!("{}-", name.replace('-', "_"));
        let mut entries = places
            .iter()
            .filter_map(|place| prefix.join(place).read_dir().ok())
            .flatten()
            .flatten();
        entries.any(|entry| entry.file_name().to_string_lossy().to_lowercase().starts_with(&start))
    }
}

/// Each program is looked for once, when it is first needed.
pub(crate) struct Toolchain {
    programs: HashMap<&'static str, OnceCell<Option<Interpreter>>>,
    /// The engine and the image, if scripts run in one.
    pub(crate) source: Option<(Backend, String)>,
    contents: OnceCell<Contents>,
    cache: PathBuf,
}

impl Toolchain {
    pub(crate) fn new(scripts: &Scripts, cache: &Path) -> Self {
        let runtimes =
            Runtime::ALL.iter().flat_map(|runtime| [chain(*runtime, false), chain(*runtime, true)]);
        let name = scripts.image.as_deref().unwrap_or(Image::DEFAULT);
        Self {
            programs: runtimes
                .flatten()
                .chain(OTHER_PYTHONS)
                .map(|name| (*name, OnceCell::new()))
                .collect(),
            source: scripts.backend.is_container().then(|| (scripts.backend, name.into())),
            contents: OnceCell::new(),
            cache: cache.into(),
        }
    }

    /// The name of the image that scripts run in, if they run in one.
    pub(crate) fn image_name(&self) -> Option<&str> {
        self.source.as_ref().map(|(_, name)| name.as_str())
    }

    pub(crate) fn is_image(&self) -> bool {
        self.source.is_some()
    }

    /// A failure is not remembered, so an engine that is started later is found.
    pub(crate) async fn image(&self) -> Result<Option<&Contents>> {
        let Some((backend, name)) = &self.source else { return Ok(None) };
        self.contents
            .get_or_try_init(|| Box::pin(Contents::read(*backend, name, &self.cache)))
            .await
            .map(Some)
    }

    /// The same, once [`Self::image`] has found it, as it has before any interpreter.
    pub(crate) fn known_image(&self) -> Option<&Contents> {
        self.contents.get()
    }

    pub(crate) async fn program(&self, name: &'static str) -> Option<&Interpreter> {
        let image = self.image().await.ok()?;
        let find = async || match image {
            Some(contents) => contents.interpreter(name),
            None => probe::find(name).await,
        };
        self.programs.get(name)?.get_or_init(find).await.as_ref()
    }

    /// The first program of the runtime's chain that works.
    pub(crate) async fn interpreter(&self, runtime: Runtime) -> Result<&Interpreter> {
        let image = self.image().await?;
        let names = chain(runtime, cfg!(windows) && image.is_none());
        self.first(names, |_| true).await.ok_or_else(|| match image {
            Some(Contents { image, .. }) => {
                let names: Vec<_> = names.iter().copied().filter(|name| *name != "uv").collect();
                Error::new(
                    ErrorKind::Unavailable,
                    format!("the image `{}` has no {}", image.name(), names.join(" or ")),
                )
                .with_hint(format!(
                    "in the image, {}; or name another with {}",
                    how_to_install(runtime),
                    Setting::Image("NAME")
                ))
            }
            None => Error::new(
                ErrorKind::Unavailable,
                format!("no working {} is on the PATH", names.join(" or ")),
            )
            .with_hint(how_to_install(runtime)),
        })
    }

    /// Where a confined script would find a program that is no runtime. It blocks.
    pub(crate) fn system_program(&self, name: &str) -> Option<PathBuf> {
        if self.is_image() {
            return self.known_image()?.program(name).map(Path::to_owned);
        }
        crate::environment::SYSTEM_PATH
            .iter()
            .map(|folder| Path::new(folder).join(name))
            .find(|path| path.is_file())
    }

    /// A Python of this version if there is one, and otherwise the usual one.
    pub(crate) async fn python(&self, wanted: &VersionSpecifiers) -> Result<&Interpreter> {
        let usual = self.interpreter(Runtime::Python).await?;
        let fits = |it: &Interpreter| version::satisfies(&it.version, wanted);
        if fits(usual) {
            Ok(usual)
        } else {
            Ok(self.first(OTHER_PYTHONS, fits).await.unwrap_or(usual))
        }
    }

    pub(crate) async fn first(
        &self,
        names: &[&'static str],
        fits: impl Fn(&Interpreter) -> bool,
    ) -> Option<&Interpreter> {
        for name in names {
            if let Some(found) = self.program(name).await.filter(|it| fits(it)) {
                return Some(found);
            }
        }
        None
    }
}

fn chain(runtime: Runtime, on_windows: bool) -> &'static [&'static str] {
    match runtime {
        Runtime::Python if on_windows => &["py", "python", "uv"],
        Runtime::Python => &["python3", "uv"],
        Runtime::Shell => &["bash", "sh"],
        Runtime::JavaScript => &["node"],
        Runtime::TypeScript => &["deno", "bun", "tsx"],
        Runtime::Ruby => &["ruby"],
        Runtime::Go => &["go"],
    }
}

fn how_to_install(runtime: Runtime) -> &'static str {
    match runtime {
        Runtime::Python => "install Python 3 (Debian: `apt install python3`)",
        Runtime::Shell => "install bash (Windows: Git for Windows)",
        Runtime::JavaScript => "install Node.js (Debian: `apt install nodejs`)",
        Runtime::TypeScript => "install one (`npm install --global tsx`)",
        Runtime::Ruby => "install Ruby (Debian: `apt install ruby`)",
        Runtime::Go => "install Go (Debian: `apt install golang-go`)",
    }
}
