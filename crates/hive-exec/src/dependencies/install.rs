//! Installs a set of packages once, into a folder named by its digest.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hive_core::{Error, ErrorKind, Event, Result, Setting};
use hive_io::blocking;
use serde_json::json;
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

use super::step::Step;
use super::{Install, Installed, Needs, declared, installer};
use crate::Job;
use crate::{Interpreter, Runtime};

/// A set of packages for one interpreter.
struct Set<'a> {
    interpreter: &'a Interpreter,
    /// The packages, for a person to read.
    names: String,
    /// What the installer reads, by its path in the folder that it runs in.
    files: Vec<(String, String)>,
}

impl Job {
    pub(crate) async fn install(
        &self,
        needs: &Needs,
        interpreters: &[&Interpreter],
        stand_ins: Option<PathBuf>,
    ) -> Result<Installed> {
        let install = self.machine.scripts.install;
        if let Some(package) = needs.from_urls.first().filter(|_| install == Install::Prebuilt) {
            let message = format!("cannot install {package}: it does not come from the index");
            return Err(Error::new(ErrorKind::Refused, message).with_hint(format!(
                "{} allows that, and runs the package's code to build it",
                Setting::Install("any")
            )));
        }
        for entry in &needs.left_out {
            self.events.warn(format!(
                "`{entry}` is left out: only Python and npm packages from the index are installed"
            ));
        }
        let mut installed = Installed { stand_ins, ..Installed::default() };
        if let Some(python) =
            interpreters.iter().find(|it| it.name == "python3").filter(|_| !needs.python.is_empty())
        {
            let lines = needs.python.iter().map(String::as_str).collect::<Vec<_>>();
            let files = vec![(installer::REQUIREMENTS.into(), lines.join("\n"))];
            let set = Set { interpreter: python, names: lines.join(", "), files };
            installed.python =
                self.provide(set, async { Ok(installer::python(python, install).await) }).await?;
        }
        if !needs.npm.is_empty() {
            let node = self.machine.toolchain.interpreter(Runtime::JavaScript).await?;
            let in_target =
                |name: &str, text: String| (format!("{}/{name}", installer::TARGET), text);
            let files = vec![
                in_target(
                    "package.json",
                    json!({ "private": true, "dependencies": needs.npm }).to_string(),
                ),
                in_target(Installed::NODE_HOOK, include_str!("../shims/find_packages.mjs").into()),
            ];
            let set = Set {
                interpreter: node,
                names: needs.npm.keys().cloned().collect::<Vec<_>>().join(", "),
                files,
            };
            let step =
                async { Ok(installer::npm(node, install)?.args(["--prefix", installer::TARGET])) };
            installed.npm = self.provide(set, step).await?;
        }
        Ok(installed)
    }

    /// The set's folder, or `None` with a warning if the script runs with what the machine has.
    async fn provide(
        &self,
        set: Set<'_>,
        step: impl Future<Output = Result<Step>>,
    ) -> Result<Option<PathBuf>> {
        let (scripts, Set { interpreter, names, files }) = (&self.machine.scripts, set);
        // What was built from source may have been changed by its own code, so it is kept apart.
        let identity = json!([
            interpreter.program.to_string_lossy(),
            interpreter.version,
            scripts.install == Install::Any,
            files
        ]);
        let digest = Sha256::digest(identity.to_string());
        let digest = digest[..16].iter().fold(0, |sum, byte| sum << 8 | u128::from(*byte));
        let folder = self.machine.cache.join("packages").join(format!("{digest:032x}"));
        if folder.is_dir() {
            return Ok(Some(folder));
        }
        if scripts.install == Install::Never {
            self.events
                .warn(format!("running without {names}, because `scripts.install` is `never`"));
            return Ok(None);
        }

        let failed = |cause| Error::io("install into", &folder, &cause);
        let _lock = lock(&folder, scripts.install_timeout).await.map_err(failed)?;
        if folder.is_dir() {
            return Ok(Some(folder));
        }
        let place = folder.clone();
        let draft = blocking(move || begin_draft(&place, &files)).await.map_err(failed)?;
        let step = step.await?;
        if step.name == "pip" {
            self.events.warn("neither uv nor pipx is on the PATH");
        }
        self.events
            .emit(Event::Preparing { step: format!("installing {names} with {}", step.name) });
        match step.run(scripts, draft.path(), draft.path()).await {
            Ok(()) => {
                let place = folder.clone();
                blocking(move || finish_draft(&draft, &place)).await.map_err(failed)?;
                Ok(Some(folder))
            }
            Err(failure) => {
                // pip would take a URL for one more place to get a package from.
                if interpreter.name == "python3"
                    && names.split(", ").all(declared::is_from_index)
                    && installer::check_python(interpreter)
                        .run(scripts, draft.path(), draft.path())
                        .await
                        .is_ok()
                {
                    self.events
                        .warn(format!("installing failed, but this Python has {names} already"));
                    return Ok(None);
                }
                Err(failure.context(format_args!("cannot install {names}")).with_hint(format!(
                    "check the names and the index; a package with no prebuilt form needs {}",
                    Setting::Install("any")
                )))
            }
        }
    }
}

/// Waits for any other thread or process that is installing into this folder.
async fn lock(folder: &Path, patience: Duration) -> io::Result<File> {
    let path = folder.with_extension("lock");
    let file = blocking(move || {
        fs::create_dir_all(path.with_file_name("")).and_then(|()| File::create(path))
    })
    .await?;
    let poll = async {
        loop {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => sleep(Duration::from_millis(100)).await,
                result => return result,
            }
        }
    };
    timeout(patience, poll).await??;
    Ok(file)
}

/// A temporary folder beside `folder`, for the installer to work in.
fn begin_draft(folder: &Path, files: &[(String, String)]) -> io::Result<TempDir> {
    let parent = folder.parent().unwrap_or(folder);
    let draft = tempfile::Builder::new().prefix(".draft-").tempdir_in(parent.canonicalize()?)?;
    fs::create_dir(draft.path().join(installer::TARGET))?;
    files.iter().try_for_each(|(name, text)| fs::write(draft.path().join(name), text))?;
    Ok(draft)
}

fn finish_draft(draft: &TempDir, folder: &Path) -> io::Result<()> {
    let target = draft.path().join(installer::TARGET);
    // Scripts will be granted this folder, so a package's build must not have made it a link.
    if target.is_symlink() {
        return Err(io::Error::other("the installer left a link"));
    }
    fs::rename(target, folder)
}
