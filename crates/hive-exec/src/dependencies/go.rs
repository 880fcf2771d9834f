use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};

use hive_core::{Error, Event, Result};
use hive_io::blocking;

use super::step::Step;
use crate::Interpreter;
use crate::Job;

impl Job {
    /// Compiles a Go script, and gives the program. `go run` would hide its exit code, and would
    /// let it write to the build cache that all skills share.
    pub(crate) async fn compile_go(
        &self,
        go: &Interpreter,
        script: &Path,
        destination: &Path,
    ) -> Result<PathBuf> {
        let (cache, destination) = (self.machine.cache.join("go"), destination.to_owned());
        let place = cache.clone();
        let home = blocking(move || {
            fs::create_dir_all(&place).and_then(|()| tempfile::tempdir_in(&place))
        });
        let home = home.await.map_err(|cause| Error::io("write in", &cache, &cause))?;
        let (built, skill) = (home.path().join("program"), &self.checked.skills[0].1);

        let reads = go.reads.iter().chain([skill]).chain(self.checked.skill().links()).cloned();
        let mut step = Step::new("go build", &go.program, reads)
            .args(["build", "-buildvcs=false", "-o"])
            .args([&built, script]);
        let settings =
            [("CGO_ENABLED", "0"), ("GOTOOLCHAIN", "local"), ("GOPROXY", "off"), ("GOFLAGS", "")];
        step.variables.extend(settings.map(|(name, value)| (name.into(), value.into())));
        step.variables.push(("GOCACHE".into(), cache.clone().into()));
        step.variables.extend(go.reads.first().map(|root| ("GOROOT".into(), root.into())));
        self.events
            .emit(Event::Preparing { step: format!("compiling {}", self.checked.call.script) });
        step.writes.push(cache);
        step.is_online = false;
        step.run(&self.machine, script.parent().unwrap_or(skill), home.path()).await?;

        let copy = blocking(move || {
            let program = tempfile::Builder::new()
                .prefix("hive-go-")
                .suffix(EXE_SUFFIX)
                .tempfile_in(destination)?;
            let program = program.into_temp_path().keep()?;
            fs::copy(home.path().join("program"), &program).map(|_| program)
        });
        copy.await.map_err(|cause| Error::io("copy", &built, &cause))
    }
}
