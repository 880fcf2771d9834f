//! Runs a job with the host's own runtimes, under the operating system's confinement.

use hive_core::{Result, SkillName, async_trait};
use hive_sandbox::{Backend, Level, Output, Policy};

use crate::launch::{Launcher, Setup};
use crate::protected::Sweeps;
use crate::{Job, Runner};

#[derive(Default)]
pub(crate) struct NativeRunner(Launcher);

#[async_trait]
impl Runner for NativeRunner {
    async fn run(&self, job: &Job) -> Result<Output> {
        // gVisor and macOS can protect only the files that they are told of.
        let has_gvisor =
            job.level() == Level::Sandbox && job.machine.scripts.backend == Backend::Gvisor;
        let needs_sweeps = has_gvisor || cfg!(target_os = "macos") && job.level() > Level::Basic;
        let sweeps = if needs_sweeps { Sweeps::begin(job).await } else { Sweeps::default() };
        let home_owner = format!("{:?}", job.checked.home_owners());
        let output = self
            .0
            .run(job, Setup { home_owner, policy: sweeps.protect(Policy::new(job.level())) })
            .await;
        sweeps.end().await;
        output
    }

    async fn prepare(&self, job: &Job) -> Result<()> {
        job.install_ahead().await
    }

    fn release(&self, skill: &SkillName) {
        self.0.release(skill);
    }
}
