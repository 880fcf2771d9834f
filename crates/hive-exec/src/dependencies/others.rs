//! Puts before the approver the packages that a command installs and its skills never mention.

use hive_core::Result;
use hive_io::blocking;

use super::Install;
use super::inferred::Inferred;
use super::mentions::python_name;
use crate::{Approval, Job, Program, approval};

impl Job {
    /// With nobody to ask, the command runs without them, and its installer fails at once.
    pub(crate) async fn approve_other_packages(&self) -> Result<()> {
        let scripts = &self.machine.scripts;
        let (Program::Command(line), Some(approver)) = (self.program(), &scripts.approver) else {
            return Ok(());
        };
        let mut others = Inferred::installed_by(line);
        if others.is_empty() || !scripts.are_confined() || scripts.install == Install::Never {
            return Ok(());
        }
        let known = self.packages().await?;
        others.python.retain(|name, _| !known.python.iter().any(|line| python_name(line) == *name));
        others.npm.retain(|name, _| !known.npm.iter().any(|(known, _)| known == name));
        let (skill, folder) = self.checked.skills[0].clone();
        let npm = others.npm.iter().map(|(name, range)| format!("{name}@{range}")).collect();
        for (installer, packages) in
            [("pip", others.python.values().cloned().collect::<Vec<_>>()), ("npm", npm)]
        {
            if !packages.is_empty() {
                let approval = Approval {
                    skill: skill.name().clone(),
                    command: [installer.into(), "install".into()]
                        .into_iter()
                        .chain(packages)
                        .collect(),
                    stdin: String::new(),
                    level: scripts.level,
                    grants: vec!["install these packages, which the skill does not mention".into()],
                };
                approval::ask(Some(approver), approval).await?;
            }
        }
        let work = self.work.clone();
        blocking(move || {
            work.scratch.inferred.with_skill(&skill, &folder, |known| known.vouched.extend(others));
        })
        .await;
        Ok(())
    }
}
