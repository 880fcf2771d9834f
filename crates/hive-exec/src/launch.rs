//! Turns a job into a confined command, for the runners of this crate.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Event, Result, SkillName};
use hive_io::blocking;
use hive_sandbox::{Command, Level, Output, Policy, Secret, WarmProcess};
use parking_lot::Mutex;
use serde_json::json;

use crate::call::CheckedCall;
use crate::dependencies::{Installed, Needs};
use crate::skill_copy::SkillCopies;
use crate::toolchain::{stand_ins, version, windows};
use crate::{Interpreter, Job, Mount, Program, Runtime, environment, git_identity, saved_files};

#[derive(Default)]
pub(crate) struct Launcher {
    /// The processes of `entry` modules that wait for their next call, by skill.
    warm_processes: Mutex<HashMap<SkillName, WarmProcess>>,
}

/// What a runner decides of a job's confinement.
pub(crate) struct Setup {
    /// Jobs with the same one share a home.
    pub(crate) home_owner: String,
    /// The runner's own part of the policy.
    pub(crate) policy: Policy,
}

impl Launcher {
    pub(crate) async fn run(&self, job: &Job, setup: Setup) -> Result<Output> {
        if let Program::Function(_, function) = job.program() {
            return self.ask(job, setup, &format!("[{},{}]", json!(function), job.stdin())).await;
        }
        let (command, policy) = job.confine(setup).await?;
        hive_sandbox::run(
            command.args(&job.checked.call.args).stdin(job.stdin().as_bytes()),
            policy,
        )
        .await
    }

    pub(crate) fn release(&self, skill: &SkillName) {
        self.warm_processes.lock().remove(skill);
    }

    /// The process is out of the map meanwhile, so a call that is cancelled ends it.
    async fn ask(&self, job: &Job, setup: Setup, question: &str) -> Result<Output> {
        let skill = job.checked.skill().name();
        let warm = self.warm_processes.lock().remove(skill);
        let warm_process = match warm {
            Some(warm_process) => warm_process,
            None => job
                .confine(setup)
                .await
                .and_then(|(command, policy)| WarmProcess::start(command, policy))?,
        };
        let (mut output, mut warm_process) = warm_process.ask(question).await?;
        // Node cannot move its stdout aside, and a stray line would put every later answer out of step.
        let is_answer = output.stdout.starts_with("\t\t") && output.stdout.lines().count() == 1;
        if job.runtime() == Runtime::JavaScript
            && !is_answer
            && !output.truncated
            && warm_process.take().is_some()
        {
            output.exit_code = Some(1);
            output.stderr.push_str("The module wrote to descriptor 1; use console.log or stderr.");
        }
        warm_process.take_if(|_| output.truncated);
        self.warm_processes.lock().extend(warm_process.map(|it| (skill.clone(), it)));
        Ok(output)
    }
}

impl Job {
    pub(crate) async fn install_ahead(&self) -> Result<()> {
        let needs = self.needs().await?;
        // A source file among a skill's examples may be in a language that this machine lacks.
        if let Ok(interpreters) = self.interpreters(&needs).await {
            self.install(&needs, &interpreters, None).await?;
        }
        Ok(())
    }

    async fn confine(&self, Setup { home_owner, policy }: Setup) -> Result<(Command, Policy)> {
        let scripts = &self.machine.scripts;
        let is_confined = scripts.level > Level::Basic;
        let has_identity = scripts.git_identity
            && is_confined
            && self.checked.may_execute()
            && (self.work.is_repository || self.may_commit().await);
        let identity = if has_identity { self.work.git_identity().await } else { None };
        let job = self.clone();
        let (needs, home, stand_ins, copies, guards) = blocking(move || {
            let Self { checked, machine, work, .. } = &job;
            checked.grants.make_missing();
            let needs = Needs::of(checked, &machine.scripts, work)?;
            let home = work.scratch.home(&home_owner)?;
            if let Some(identity) = identity {
                git_identity::write(&identity, &home, work.scratch.path());
            }
            let copies = SkillCopies::of(checked, work.scratch.path())?;
            let stand_ins = is_confined.then(|| stand_ins::folder(&machine.cache)).transpose();
            let stand_ins = stand_ins.map_err(|it| Error::io("write in", &machine.cache, &it))?;
            Ok::<_, Error>((needs, home, stand_ins, copies, job.guards()))
        })
        .await?;
        let interpreters = self.interpreters(&needs).await?;
        let installed = self.install(&needs, &interpreters, stand_ins).await?;
        let command = self.command(interpreters[0], &home, &copies).await?;

        let (skill, events) = (self.checked.skill().name().clone(), self.events.clone());
        let command = command
            .envs(self.environment(&interpreters, &installed, &home, &copies))
            .mask(environment::mask(scripts))
            .on_output(move |stream, text| {
                events.emit(Event::ScriptOutput { skill: skill.clone(), stream, text });
            });
        let mut policy = self.policy(policy, &interpreters, &installed).write(&home);
        for guard in guards {
            policy = policy.write_guarded(guard);
        }
        for (name, host) in self.secrets() {
            match self.secret_value(name).filter(|value| !value.trim().is_empty()) {
                Some(value) => {
                    policy = policy.secret(Secret::new(name, value.trim(), host.clone()));
                }
                None => self
                    .events
                    .warn(format!("the secret {name} is granted, but that variable is not set")),
            }
        }
        for copy in copies.roots() {
            policy = policy.read(copy);
        }
        Ok((command, policy))
    }

    /// Other scripts have no use for the user's name.
    async fn may_commit(&self) -> bool {
        let checked = Arc::clone(&self.checked);
        blocking(move || {
            let script =
                checked.script.as_ref().and_then(|path| hive_io::read_file(path, 1 << 20).ok());
            let text = script
                .as_deref()
                .map_or(checked.call.script.as_str().into(), String::from_utf8_lossy);
            text.contains("git") && text.contains("commit")
        })
        .await
    }

    /// The job's own interpreter, and then those that it may call.
    async fn interpreters(&self, needs: &Needs) -> Result<Vec<&Interpreter>> {
        let mut found = vec![self.interpreter(self.checked.runtime, needs).await?];
        for runtime in &needs.other_runtimes {
            found.extend(self.interpreter(*runtime, needs).await);
        }
        for name in &needs.other_programs {
            found.extend(self.machine.toolchain.program(name).await);
        }
        Ok(found)
    }

    async fn interpreter(&self, runtime: Runtime, needs: &Needs) -> Result<&Interpreter> {
        let toolchain = &self.machine.toolchain;
        // deno cannot be pointed at packages that are installed elsewhere.
        if runtime == Runtime::TypeScript
            && !needs.npm.is_empty()
            && let Some(found) = toolchain.first(&["bun", "tsx"], |_| true).await
        {
            return Ok(found);
        }
        if runtime != Runtime::Python {
            return toolchain.interpreter(runtime).await;
        }
        let in_prose = || {
            version::least(
                self.checked.skill().skill().manifest().compatibility.as_deref()?,
                runtime,
            )
        };
        let python = toolchain
            .python(&needs.python_version.clone().or_else(in_prose).unwrap_or_default())
            .await?;
        if let Some(wanted) =
            needs.python_version.as_ref().filter(|it| !version::satisfies(&python.version, it))
        {
            let name = &self.checked.call.script;
            self.events.warn(format!(
                "`{name}` asks for python {wanted}, and this machine has {}",
                python.version
            ));
        }
        Ok(python)
    }

    async fn command(
        &self,
        interpreter: &Interpreter,
        home: &Path,
        copies: &SkillCopies,
    ) -> Result<Command> {
        let CheckedCall { script, runtime, call, .. } = &*self.checked;
        let command = Command::new(&interpreter.program, dunce::simplified(&self.work.path));
        let Some(script) = script else {
            return Ok(command.args(["-c", &copies.redirect(&call.script)]));
        };
        let path = windows::script_argument(&copies.locate(script), *runtime, cfg!(windows));
        match (runtime, call.is_module) {
            (Runtime::Python, true) => {
                Ok(command.args(["-c", include_str!("shims/call_entry.py")]).arg(path))
            }
            (Runtime::JavaScript, true) => {
                Ok(command.args(["-e", include_str!("shims/call_entry.cjs")]).arg(path))
            }
            (_, true) => Err(Error::new(
                ErrorKind::InvalidSkill,
                "`entry` must be a Python or JavaScript module",
            )),
            (Runtime::Go, _) => {
                Ok(Command::new(self.compile_go(interpreter, script, home).await?, &self.work.path))
            }
            _ => Ok(command.args(&interpreter.args).arg(path)),
        }
    }

    fn policy(&self, own: Policy, interpreters: &[&Interpreter], installed: &Installed) -> Policy {
        let mut policy = own
            .backend(self.machine.scripts.backend)
            .inside(&self.work.scratch.sandbox)
            .limits(self.limits())
            .network(self.has_network())
            .hosts(self.hosts().to_vec())
            .execute(self.may_execute())
            .explores(interpreters.iter().any(|interpreter| interpreter.name == "bun"));
        for Mount { path, is_writable } in self.mounts() {
            policy = if is_writable { policy.write(path) } else { policy.read(path) };
        }
        let runtimes = interpreters.iter().flat_map(|interpreter| &interpreter.reads);
        for folder in runtimes.chain(installed.folders()) {
            policy = policy.read(folder);
        }
        policy
    }

    fn environment(
        &self,
        interpreters: &[&Interpreter],
        installed: &Installed,
        home: &Path,
        copies: &SkillCopies,
    ) -> environment::Variables {
        let (level, checked) = (self.machine.scripts.level, &self.checked);
        let modules =
            checked.skills.iter().map(|(_, real)| real.clone()).chain(installed.python.clone());
        let own: [(&str, OsString); 9] = [
            (
                "PATH",
                environment::path(
                    &self.machine,
                    &checked.grants,
                    installed.programs(),
                    interpreters,
                ),
            ),
            ("CLAUDE_SKILL_DIR", copies.locate(&checked.skills[0].1).into()),
            ("CLAUDE_PLUGIN_ROOT", copies.locate(checked.skill().plugin_folder()).into()),
            ("PYTHONPATH", environment::joined(modules)),
            ("PYTHONUTF8", "1".into()),
            ("PYTHONDONTWRITEBYTECODE", "1".into()),
            // So that output streams, and a script that times out has still shown how far it got.
            ("PYTHONUNBUFFERED", "1".into()),
            ("DENO_NO_UPDATE_CHECK", "1".into()),
            ("NO_COLOR", "1".into()),
        ];
        let mut variables =
            environment::base(level, home, checked.grants.env.iter().map(String::as_str));
        variables.extend(
            own.into_iter()
                .chain(installed.variables(
                    level > Level::Basic && !self.has_network() && self.hosts().is_empty(),
                ))
                .map(|(name, value)| (name.into(), value)),
        );
        if level > Level::Basic {
            variables.push(("TMPDIR".into(), home.join(saved_files::TEMPORARY).into()));
        }
        let tsx = interpreters.iter().find(|it| it.name == "tsx").and_then(|it| it.args.last());
        variables.extend(tsx.map(|loader| ("HIVE_TSX_LOADER".into(), loader.clone())));
        variables
            .extend(self.assigned_variables().map(|(name, value)| (name.into(), value.into())));
        variables
    }
}
