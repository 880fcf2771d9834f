//! A script or a command that the policy lets its skills run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hive_core::{
    ActiveSkill, Admitted, Error, ErrorKind, Manifest, Result, Setting, Skill, SkillName,
};
use hive_sandbox::{Level, Limits};

use crate::dependencies::Code;
use crate::grants::Grants;
use crate::skill_words::SkillWords;
use crate::{Approval, Runtime, Scripts, allowed_scripts, paths};

/// What events and approvals call the owner of a command that has no skill.
const NO_SKILL: &str = "no-skill";

/// What a caller wants run.
#[derive(Default)]
pub(crate) struct Call {
    /// A script's path as it was given, or a command's line.
    pub(crate) script: String,
    pub(crate) args: Vec<String>,
    pub(crate) stdin: String,
    /// The script is a module, `args` names a function in it, and `stdin` holds its parameters.
    pub(crate) is_module: bool,
    /// Replaces the policy's cap, for output that a program reads.
    pub(crate) max_output: Option<usize>,
    /// Lowers the policy's limit.
    pub(crate) timeout: Option<Duration>,
    /// Variables that the host sets.
    pub(crate) env: BTreeMap<String, String>,
    /// It is only prepared, with all the packages that its skill may come to need.
    pub(crate) is_ahead: bool,
}

pub(crate) struct CheckedCall {
    pub(crate) call: Call,
    /// The script's real path. A command has none.
    pub(crate) script: Option<PathBuf>,
    pub(crate) runtime: Runtime,
    /// The skills that it can reach, each with its real folder. There is at least one.
    pub(crate) skills: Vec<(Admitted, PathBuf)>,
    pub(crate) grants: Grants,
}

impl CheckedCall {
    /// It blocks.
    pub(crate) fn script(scripts: &Scripts, skill: Admitted, call: Call) -> Result<Self> {
        if !scripts.enabled {
            return Err(scripts_are_off());
        }
        let (manifest, name) = (skill.skill().manifest(), &call.script);
        let (path, folder) = (paths::in_skill(&skill, name)?, paths::real_folder(&skill)?);
        if !allowed_scripts::allows(&skill, &folder, &path) {
            return Err(refused(format!("`{name}` is not in the skill's `allowed-tools`"))
                .with_hint(format!("it may run {}", manifest.allowed_scripts.join(", "))));
        }
        let runtime = Runtime::of_script(&path).ok_or_else(|| {
            let known: Vec<String> = Runtime::ALL.iter().map(Runtime::to_string).collect();
            Error::new(ErrorKind::InvalidInput, format!("`{name}` is not a script"))
                .with_hint(format!("its extension or shebang must say {}", known.join(", ")))
        })?;
        if !allows(scripts, manifest, runtime) {
            return Err(refused(format!("the runtime `{runtime}` is not allowed")).with_hint(
                "see the host's `allowed_runtimes` and the skill's `scripts.runtimes`",
            ));
        }
        let grants = scripts.grants_for(manifest)?;
        check_confined(scripts, &skill)?;
        Ok(Self { call, script: Some(path), runtime, skills: vec![(skill, folder)], grants })
    }

    /// A shell line for those of the skills that take commands, with the grants that they share. It blocks.
    pub(crate) fn command(scripts: &Scripts, active: &[Admitted], line: String) -> Result<Self> {
        if !scripts.enabled {
            return Err(scripts_are_off());
        }
        let (mut skills, mut grants) = (Vec::new(), Grants::default());
        for skill in active.iter().filter(|skill| takes_commands(scripts, skill)) {
            let manifest = skill.skill().manifest();
            scripts.grants_for(manifest)?;
            check_confined(scripts, skill)?;
            grants.extend(scripts.grants.narrow(manifest, scripts.level, &mut Vec::new()));
            skills.push((skill.clone(), paths::real_folder(skill)?));
        }
        if skills.is_empty() {
            return Err(refused("no active skill may run commands")
                .with_hint("activate one that has scripts, or see `scripts.commands`"));
        }
        let call = Call { script: line, ..Call::default() };
        Ok(Self { call, script: None, runtime: Runtime::Shell, skills, grants })
    }

    /// Has the words that name a skill's files lead there from the work folder. It blocks.
    pub(crate) fn find_skill_files(&mut self, work: &Path) {
        let words = SkillWords(&self.skills);
        if self.script.is_none() {
            self.call.script = words.rewrite(&self.call.script, work);
        } else if !self.call.is_module {
            words.rewrite_arguments(&mut self.call.args, work);
        }
    }

    /// The skills whose home it has. A command that names one skill's files shares that with the skill's scripts.
    pub(crate) fn home_owners(&self) -> Vec<&SkillName> {
        let mut owners = self.named_in(&self.call.script);
        if owners.len() != 1 {
            owners = self.skills.iter().collect();
        }
        let mut names: Vec<_> = owners.into_iter().map(|(skill, _)| skill.name()).collect();
        names.sort();
        names
    }

    /// The skills whose folder a text names.
    fn named_in(&self, text: &str) -> Vec<&(Admitted, PathBuf)> {
        let names = |folder: &Path| {
            text.contains(&format!("{}/", folder.display()))
                || text.split([' ', '"', '\'', ';', '\n']).any(|word| Path::new(word) == folder)
        };
        self.skills
            .iter()
            .filter(|(skill, real)| names(real) || names(skill.skill().folder()))
            .collect()
    }

    /// Gives a command the grants that one skill has to itself, if it is meant for that skill. The
    /// other skills are then out of its reach, so that their scripts cannot run with those. It blocks.
    pub(crate) fn take_own_grants(&mut self, scripts: &Scripts, work: &Path) -> Result<()> {
        let own = |skill: &Admitted| scripts.own_grants.get(skill.name().as_str());
        if self.script.is_some() || self.skills.iter().all(|(skill, _)| own(skill).is_none()) {
            return Ok(());
        }
        let code = Code::read(&self.call.script, Vec::new(), &[work]);
        let mut meant: Vec<_> = self.named_in(&code.text).into_iter().cloned().collect();
        if meant.is_empty() {
            meant.clone_from(&self.skills);
            meant.retain(|(skill, _)| {
                self.skills.len() == 1
                    || own(skill).is_some_and(|grants| grants.is_named_in(&code.text))
            });
        }
        if let [(skill, _)] = meant.as_slice()
            && own(skill).is_some()
        {
            self.grants = scripts.grants_for(skill.skill().manifest())?;
            self.skills = meant;
        }
        Ok(())
    }

    pub(crate) fn skill(&self) -> &Admitted {
        &self.skills[0].0
    }

    /// What must be approved first, if anything.
    pub(crate) fn approval(&self, scripts: &Scripts) -> Option<Approval> {
        let is_needed = scripts.require_approval || self.manifests().any(|it| it.settings.approval);
        is_needed.then(|| Approval {
            skill: self.skill().name().clone(),
            command: [&self.call.script].into_iter().chain(&self.call.args).cloned().collect(),
            stdin: self.call.stdin.clone(),
            level: scripts.level,
            grants: self.grants.describe(),
        })
    }

    pub(crate) fn limits(&self, scripts: &Scripts) -> Limits {
        let mut limits = scripts.limits;
        let own =
            self.manifests().filter_map(|it| it.settings.timeout_ms).map(Duration::from_millis);
        limits.timeout = own.chain(self.call.timeout).fold(limits.timeout, Duration::min);
        limits.max_output = self.call.max_output.unwrap_or(limits.max_output);
        limits
    }

    pub(crate) fn may_execute(&self) -> bool {
        self.manifests().all(Manifest::may_execute)
    }

    pub(crate) fn allows(&self, scripts: &Scripts, runtime: Runtime) -> bool {
        self.manifests().any(|manifest| allows(scripts, manifest, runtime))
    }

    pub(crate) fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.skills.iter().map(|(skill, _)| skill.skill().manifest())
    }
}

/// A workspace may have a lower level than the one that its skills were admitted for.
fn check_confined(scripts: &Scripts, skill: &Admitted) -> Result<()> {
    if scripts.level == Level::Basic && skill.needs_confinement() {
        let message =
            format!("`{}` runs the commands that it is given, and so only confined", skill.name());
        return Err(refused(message).with_hint(format!("use {}", Setting::Level("strict"))));
    }
    Ok(())
}

/// Stands in for a skill in a command of the host's own. It has nothing, and asks for nothing. It blocks.
pub(crate) fn blank_skill(scratch: &Path) -> Result<Admitted> {
    let folder = scratch.join(NO_SKILL);
    std::fs::create_dir_all(&folder).map_err(|cause| Error::io("create", &folder, &cause))?;
    let skill =
        Skill::new(Manifest::new(SkillName::new(NO_SKILL)?, ""), folder.join("SKILL.md"), folder);
    Ok(Admitted::assume_allowed(ActiveSkill::new(skill.into(), ""), ""))
}

pub(crate) fn takes_commands(scripts: &Scripts, skill: &Admitted) -> bool {
    let manifest = skill.skill().manifest();
    scripts.offers_commands()
        && !allowed_scripts::is_narrowed(skill)
        && manifest.may_execute()
        && allows(scripts, manifest, Runtime::Shell)
}

pub(crate) fn allows(scripts: &Scripts, manifest: &Manifest, runtime: Runtime) -> bool {
    let names_it = |names: &Vec<String>| names.iter().any(|name| name.parse() == Ok(runtime));
    scripts.runtimes.as_ref().is_none_or(|allowed| allowed.contains(&runtime))
        && manifest.settings.runtimes.as_ref().is_none_or(names_it)
}

pub(crate) fn scripts_are_off() -> Error {
    refused("scripts are turned off")
        .with_hint("set `scripts.enabled`; on a node, a policy may have turned them off")
}

fn refused(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Refused, message)
}
