//! Installs a set of packages once, into a folder named by its digest.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hive_core::{Error, ErrorKind, Event, Result, Setting};
use hive_io::blocking;
use hive_sandbox::Level;
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

use super::set::{Packages, Set};
use super::{Install, Installed, Needs, declared, installer, playwright};
use crate::{Interpreter, Job, Runtime};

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
        if let Some(python) = interpreters.iter().find(|interpreter| interpreter.name == "python3")
        {
            let lacks = |packages: &Packages| {
                packages.clone().into_iter().filter(|(name, _)| !python.has_package(name)).collect()
            };
            let (inferred, vouched) = (lacks(&needs.inferred.python), lacks(&needs.vouched.python));
            installed.python = self
                .install_with(inferred, vouched, |more| Set::python(python, needs, more))
                .await?;
        }
        if !needs.npm.is_empty() || !needs.vouched.npm.is_empty() {
            let (inferred, vouched) = (needs.inferred.npm.clone(), needs.vouched.npm.clone());
            match self.machine.toolchain.interpreter(Runtime::JavaScript).await {
                Ok(node) => {
                    installed.npm = self
                        .install_with(inferred, vouched, |more| Set::npm(node, needs, more))
                        .await?;
                }
                Err(missing) if !needs.npm.is_empty() => return Err(missing),
                Err(_) => {}
            }
        }
        let packages: Vec<PathBuf> =
            installed.python.iter().chain(&installed.npm).cloned().collect();
        if !packages.is_empty() && self.level() > Level::Basic {
            let machine = self.machine.clone();
            installed.browsers = blocking(move || playwright::browsers(&packages, &machine)).await;
        }
        Ok(installed)
    }

    /// Installs what is declared, with as many of the inferred packages as can be had.
    async fn install_with<'a>(
        &self,
        inferred: Packages,
        vouched: Packages,
        set_with: impl Fn(&Packages) -> Set<'a>,
    ) -> Result<Option<PathBuf>> {
        let (is_ahead, whole) =
            (self.checked.call.is_ahead, set_with(&vouched).folder(&self.machine));
        if !inferred.is_empty() && whole.is_dir() {
            return Ok(Some(whole));
        }
        if is_ahead && let Err(error) = self.provide(set_with(&vouched)).await {
            self.events.warn(format!(
                "only the packages that its scripts import are installed ahead: {error}"
            ));
            for name in vouched
                .keys()
                .filter(|name| !inferred.contains_key(*name) && is_blamed(name, &error))
            {
                self.work.scratch.inferred.give_up(name, true);
            }
        }
        if is_ahead && !inferred.is_empty() && whole.is_dir() {
            return Ok(Some(whole));
        }
        let mut wanted = inferred;
        loop {
            let error = match self.provide(set_with(&wanted)).await {
                Err(error) if !wanted.is_empty() => error,
                outcome => return outcome,
            };
            let blames_any = wanted.keys().any(|name| is_blamed(name, &error));
            let dropped = wanted.extract_if(.., |name, _| !blames_any || is_blamed(name, &error));
            let dropped: Vec<String> = dropped.map(|(name, _)| name).collect();
            for name in &dropped {
                self.work.scratch.inferred.give_up(name, blames_any || dropped.len() == 1);
            }
            self.events.warn(format!("running without {}: {error}", dropped.join(", ")));
        }
    }

    /// The set's folder. `None` if it is empty, or with a warning if the script runs with what the machine has.
    async fn provide(&self, set: Set<'_>) -> Result<Option<PathBuf>> {
        let (scripts, folder) = (&self.machine.scripts, set.folder(&self.machine));
        let Set { interpreter, names, files } = set;
        if names.is_empty() {
            return Ok(None);
        }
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
        let cache = self.machine.cache.clone();
        let draft = blocking(move || begin_draft(&cache, &files)).await.map_err(failed)?;
        let step = if interpreter.name == "python3" {
            installer::python(&self.machine.toolchain, interpreter, scripts.install).await?
        } else {
            installer::npm(&self.machine.toolchain, interpreter, scripts.install)?
                .args(["--prefix", installer::TARGET])
        };
        self.events
            .emit(Event::Preparing { step: format!("installing {names} with {}", step.name) });
        match step.run(&self.machine, draft.path(), draft.path()).await {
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
                        .run(&self.machine, draft.path(), draft.path())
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

/// Whether the installer's own words name a package. They follow the first line, which names them all.
fn is_blamed(name: &str, error: &Error) -> bool {
    let cause = error.message().split_once('\n').map_or("", |(_, cause)| cause).to_lowercase();
    let mut words = cause.split(|c: char| !c.is_alphanumeric() && !"-@/".contains(c));
    words.any(|word| word.trim_end_matches('@') == name)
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

/// A temporary folder for the installer to work in. It is not among the packages, all of which a container can read.
fn begin_draft(cache: &Path, files: &[(String, String)]) -> io::Result<TempDir> {
    let draft = tempfile::Builder::new().prefix(".draft-").tempdir_in(cache.canonicalize()?)?;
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
