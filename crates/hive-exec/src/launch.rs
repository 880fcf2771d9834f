//! Builds the command and the policy for one script.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hive_core::{ActiveSkill, Error, ErrorKind, Manifest, Result};
use hive_sandbox::{Command, Level, Policy};

use crate::grants::Grants;
use crate::work_folder::OpenFolder;
use crate::{Approval, Executor, Interpreter, Runtime, Scripts, paths};

const SYSTEM_PATH: &[&str] = &["/usr/local/bin", "/usr/bin", "/bin"];

/// A command that is ready to start.
pub(crate) struct Launch {
    pub(crate) approval: Option<Approval>,
    pub(crate) command: Command,
    pub(crate) policy: Policy,
}

/// What a caller wants run.
#[derive(Default)]
pub(crate) struct Call {
    pub(crate) script: String,
    pub(crate) args: Vec<String>,
    pub(crate) stdin: String,
    /// The script is a module, and `args` are for the shim that calls a function in it.
    pub(crate) is_module: bool,
    /// Replaces the policy's cap, for output that a program reads.
    pub(crate) max_output: Option<usize>,
}

/// A script that the policy lets its skill run.
pub(crate) struct Script {
    path: PathBuf,
    skill_folder: PathBuf,
    runtime: Runtime,
    grants: Grants,
}

impl Script {
    pub(crate) fn check(scripts: &Scripts, skill: &ActiveSkill, name: &str) -> Result<Self> {
        let refused = |message: String| Error::new(ErrorKind::Refused, message);
        if !scripts.enabled {
            return Err(refused("scripts are turned off".into()).with_hint("set `scripts.enabled`"));
        }
        let manifest = skill.skill().manifest();
        let (path, skill_folder) = (paths::in_skill(skill, name)?, paths::real_folder(skill)?);
        let relative = path.strip_prefix(&skill_folder).unwrap_or(&path).to_string_lossy();
        let is_named = |pattern: &String| {
            paths::fits(pattern, &relative.replace('\\', "/"))
                || skill_folder.join(pattern).canonicalize().is_ok_and(|it| path.starts_with(it))
        };
        let allowed = &manifest.allowed_scripts;
        if !allowed.is_empty() && !allowed.iter().any(is_named) {
            return Err(refused(format!("`{name}` is not in the skill's `allowed-tools`"))
                .with_hint(format!("it may run {}", allowed.join(", "))));
        }
        let runtime = Runtime::of_script(&path).ok_or_else(|| {
            let known: Vec<String> = Runtime::ALL.iter().map(Runtime::to_string).collect();
            Error::new(ErrorKind::InvalidInput, format!("`{name}` is not a script"))
                .with_hint(format!("its extension or shebang must say {}", known.join(", ")))
        })?;
        if !is_allowed(runtime, scripts, manifest) {
            return Err(refused(format!("the runtime `{runtime}` is not allowed")).with_hint(
                "see the host's `allowed_runtimes` and the skill's `scripts.runtimes`",
            ));
        }
        Ok(Self { path, skill_folder, runtime, grants: scripts.grants.for_skill(manifest)? })
    }

    pub(crate) async fn launch(
        self,
        executor: &Executor,
        skill: &ActiveSkill,
        work: &OpenFolder,
        call: Call,
    ) -> Result<Launch> {
        let (scripts, manifest) = (&executor.scripts, skill.skill().manifest());
        let mut interpreters = vec![executor.interpreter(self.runtime).await?];
        // Shell scripts are mostly glue around the other runtimes.
        if self.runtime == Runtime::Shell {
            for runtime in Runtime::ALL.iter().filter(|it| is_allowed(**it, scripts, manifest)) {
                interpreters.extend(executor.interpreter(*runtime).await);
            }
        }
        let approval = (scripts.require_approval || manifest.settings.approval).then(|| Approval {
            skill: skill.name().clone(),
            command: [call.script.clone()].into_iter().chain(call.args.clone()).collect(),
            stdin: call.stdin.clone(),
            level: scripts.level,
            grants: self.grants.describe(),
        });
        let policy = self.policy(scripts, skill, work, &interpreters, call.max_output);
        let command = Command::new(&interpreters[0].program, &work.path)
            .args(if call.is_module { shim(self.runtime)? } else { &[] })
            .arg(&self.path)
            .args(call.args)
            .stdin(call.stdin)
            .envs(self.host_variables(scripts.level, work.scratch.path(), &interpreters))
            .envs(self.own_variables(skill));
        Ok(Launch { approval, command, policy })
    }

    fn policy(
        &self,
        scripts: &Scripts,
        skill: &ActiveSkill,
        work: &OpenFolder,
        interpreters: &[&Interpreter],
        max_output: Option<usize>,
    ) -> Policy {
        let mut limits = scripts.limits;
        let own_timeout = skill.skill().manifest().settings.timeout_ms.map(Duration::from_millis);
        limits.timeout = own_timeout.map_or(limits.timeout, |own| own.min(limits.timeout));
        limits.max_output = max_output.unwrap_or(limits.max_output);

        let policy = Policy::new(scripts.level).limits(limits).network(self.grants.net);
        let policy = policy.read(&self.skill_folder).write(&work.path).write(work.scratch.path());
        let runtimes = interpreters.iter().flat_map(|interpreter| &interpreter.reads);
        let links = skill.links().iter().filter(|link| link.exists());
        let policy = runtimes.chain(links).chain(&self.grants.read).fold(policy, Policy::read);
        self.grants.write.iter().fold(policy, Policy::write)
    }

    /// All of the host's variables at `basic`; above it, the granted ones over neutral stand-ins.
    fn host_variables(
        &self,
        level: Level,
        scratch: &Path,
        interpreters: &[&Interpreter],
    ) -> Vec<(OsString, OsString)> {
        if level == Level::Basic {
            return std::env::vars_os().collect();
        }
        let is_system = |folder: &&Path| SYSTEM_PATH.iter().any(|it| Path::new(it) == *folder);
        let own =
            interpreters.iter().filter_map(|it| it.program.parent()).filter(|it| !is_system(it));
        let path = std::env::join_paths(own.chain(SYSTEM_PATH.iter().map(Path::new)));
        let neutral = [
            ("PATH", path.unwrap_or_default()),
            ("HOME", scratch.into()),
            ("TMPDIR", scratch.into()),
            ("LANG", "C.UTF-8".into()),
        ];
        let granted =
            self.grants.env.iter().filter_map(|it| Some((it.as_str(), std::env::var_os(it)?)));
        neutral.into_iter().chain(granted).map(|(name, value)| (name.into(), value)).collect()
    }

    fn own_variables(&self, skill: &ActiveSkill) -> [(&'static str, OsString); 6] {
        [
            ("CLAUDE_SKILL_DIR", self.skill_folder.clone().into()),
            ("CLAUDE_PLUGIN_ROOT", skill.plugin_folder().into()),
            ("PYTHONPATH", self.skill_folder.clone().into()),
            ("PYTHONUTF8", "1".into()),
            ("PYTHONDONTWRITEBYTECODE", "1".into()),
            // So that a script that times out has still shown how far it got.
            ("PYTHONUNBUFFERED", "1".into()),
        ]
    }
}

fn is_allowed(runtime: Runtime, scripts: &Scripts, manifest: &Manifest) -> bool {
    let names_it = |names: &Vec<String>| names.iter().any(|name| name.parse() == Ok(runtime));
    scripts.runtimes.as_ref().is_none_or(|allowed| allowed.contains(&runtime))
        && manifest.settings.runtimes.as_ref().is_none_or(names_it)
}

/// The arguments that make an interpreter call a function in the module that follows them.
fn shim(runtime: Runtime) -> Result<&'static [&'static str]> {
    match runtime {
        Runtime::Python => Ok(&["-c", include_str!("shims/call_entry.py")]),
        Runtime::JavaScript => Ok(&["-e", include_str!("shims/call_entry.cjs")]),
        Runtime::Shell => Err(Error::new(
            ErrorKind::InvalidSkill,
            "`entry` must be a Python or JavaScript module",
        )),
    }
}
