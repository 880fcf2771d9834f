//! Runs a job with an image's runtimes, in a container that lasts for the workbench.

use std::path::PathBuf;

use hive_core::{Error, Result, SkillName, async_trait};
use hive_io::blocking;
use hive_sandbox::{Output, Policy};

use crate::launch::{Launcher, Setup};
use crate::protected::Sweeps;
use crate::{Job, Runner};

/// The recipe of the default image.
pub const CONTAINERFILE: &str = include_str!("../Containerfile");

#[derive(Default)]
pub(crate) struct ContainerRunner(Launcher);

#[async_trait]
impl Runner for ContainerRunner {
    async fn run(&self, job: &Job) -> Result<Output> {
        let image = job.machine.toolchain.image().await?;
        let own = job.clone();
        let (packages, sources) =
            blocking(move || Ok::<_, Error>((packages(&own)?, sources(&own)))).await?;
        let mut policy = Policy::new(job.level())
            .image(image.map(|contents| contents.image.clone()))
            .read(packages);
        for folder in sources {
            policy = policy.expect_reads_in(folder);
        }
        // Jobs with another home get another container, so those with the same rights share both.
        let home_owner = format!("{:?} {}", job.checked.grants, job.may_execute());
        let sweeps = Sweeps::begin(job).await;
        let output = self.0.run(job, Setup { home_owner, policy: sweeps.protect(policy) }).await;
        sweeps.end().await;
        output
    }

    async fn prepare(&self, job: &Job) -> Result<()> {
        job.machine.toolchain.image().await?;
        job.install_ahead().await
    }

    fn release(&self, skill: &SkillName) {
        self.0.release(skill);
    }
}

/// The folder of all that has been installed for this image, which is too large to copy in later. It blocks.
fn packages(job: &Job) -> Result<PathBuf> {
    let folder = job.machine.packages_folder();
    std::fs::create_dir_all(&folder).map_err(|cause| Error::io("create", &folder, &cause))?;
    Ok(folder)
}

/// The folders that a later job's skills may come from. The protected ones are the skill roots and Hive's home. It blocks.
fn sources(job: &Job) -> Vec<PathBuf> {
    let mut folders = vec![job.work.scratch.path().to_owned()];
    for path in job.machine.scripts.protected.iter().filter(|path| path.is_dir()) {
        folders.extend(std::path::absolute(path).into_iter().chain(path.canonicalize()));
    }
    folders
}
