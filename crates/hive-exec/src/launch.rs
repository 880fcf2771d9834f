//! Takes an approved job through its preparation and its run.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Event, Events, Result, SkillName, blocking};
use hive_sandbox::{Command, Level, Output, Policy, WarmProcess};
use parking_lot::{Mutex, MutexGuard};
use serde_json::json;

use crate::dependencies::{Installed, Needs};
use crate::executor::Machine;
use crate::job::{Call, Job};
use crate::skill_copy::SkillCopies;
use crate::toolchain::{stand_ins, version, windows};
use crate::work_folder::OpenFolder;
use crate::{Interpreter, Runtime, ScriptReport, environment, git_identity, hints};

pub(crate) struct Launch {
    pub(crate) job: Arc<Job>,
    pub(crate) machine: Arc<Machine>,
    pub(crate) work: Arc<OpenFolder>,
    pub(crate) events: Events,
    pub(crate) warm_processes: WarmProcesses,
}

/// The processes of `entry` modules that wait for their next call, by skill.
#[derive(Clone, Default)]
pub(crate) struct WarmProcesses(Arc<Mutex<HashMap<SkillName, WarmProcess>>>);

impl WarmProcesses {
    pub(crate) fn lock(&self) -> MutexGuard<'_, HashMap<SkillName, WarmProcess>> {
        self.0.lock()
    }
}

impl Launch {
    pub(crate) async fn run(self) -> Result<ScriptReport> {
        let Call { args, stdin, is_module, .. } = &self.job.call;
        let output = if *is_module {
            self.ask(&format!("[{},{stdin}]", json!(args.concat()))).await?
        } else {
            let (command, policy) = self.prepare().await?;
            hive_sandbox::run(command.args(args).stdin(stdin.as_bytes()), policy).await?
        };
        if let Some(reason) = output.reason.clone() {
            self.events
                .emit(Event::ScriptStopped { skill: self.job.skill().name().clone(), reason });
        }
        let hints = hints::for_output(&output, self.machine.scripts.level, &self.job);
        Ok(ScriptReport::new(output, hints))
    }

    /// The process is out of the map meanwhile, so a call that is cancelled ends it.
    async fn ask(&self, question: &str) -> Result<Output> {
        let skill = self.job.skill().name();
        let warm = self.warm_processes.lock().remove(skill);
        let warm_process = match warm {
            Some(warm_process) => warm_process,
            None => self
                .prepare()
                .await
                .and_then(|(command, policy)| WarmProcess::start(command, policy))?,
        };
        let (mut output, mut warm_process) = warm_process.ask(question).await?;
        // Node cannot move its stdout aside, and a stray line would put every later answer out of step.
        let is_answer = output.stdout.starts_with("\t\t") && output.stdout.lines().count() == 1;
        if self.job.runtime == Runtime::JavaScript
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

    async fn prepare(&self) -> Result<(Command, Policy)> {
        let (job, machine, work) = (self.job.clone(), self.machine.clone(), self.work.clone());
        let is_confined = machine.scripts.level > Level::Basic;
        let has_identity = machine.scripts.git_identity && is_confined && job.may_execute();
        let identity = if has_identity { work.git_identity().await } else { None };
        let (needs, home, stand_ins, copies) = blocking(move || {
            job.grants.make_missing();
            let needs = Needs::of(&job, &machine.scripts)?;
            let home = work.home(job.manifests().map(|it| &it.name))?;
            if let Some(identity) = identity {
                git_identity::write(&identity, &home, work.scratch());
            }
            let copies = SkillCopies::of(&job, work.scratch())?;
            let stand_ins = is_confined.then(|| stand_ins::folder(&machine.cache)).transpose();
            let stand_ins = stand_ins.map_err(|it| Error::io("write in", &machine.cache, &it))?;
            Ok::<_, Error>((needs, home, stand_ins, copies))
        })
        .await?;
        let interpreters = self.interpreters(&needs).await?;
        let installed = self.install(&needs, &interpreters, stand_ins).await?;
        let command = self.command(interpreters[0], &home, &copies).await?;

        let (skill, events) = (self.job.skill().name().clone(), self.events.clone());
        let command = command
            .envs(self.variables(&interpreters, &installed, &home, &copies))
            .secrets(environment::secrets(&self.machine.scripts.grants))
            .on_output(move |stream, text| {
                events.emit(Event::ScriptOutput { skill: skill.clone(), stream, text });
            });
        let policy = copies.roots().fold(self.policy(&interpreters, &installed), Policy::read);
        Ok((command, policy.write(&home)))
    }

    /// The job's own interpreter, and then those that it may call.
    async fn interpreters(&self, needs: &Needs) -> Result<Vec<&Interpreter>> {
        let mut found = vec![self.interpreter(self.job.runtime, needs).await?];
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
            version::least(self.job.skill().skill().manifest().compatibility.as_deref()?, runtime)
        };
        let python = toolchain
            .python(&needs.python_version.clone().or_else(in_prose).unwrap_or_default())
            .await?;
        if let Some(wanted) =
            needs.python_version.as_ref().filter(|it| !version::satisfies(&python.version, it))
        {
            let name = &self.job.call.script;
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
        let Job { script, runtime, call, .. } = &*self.job;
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

    fn policy(&self, interpreters: &[&Interpreter], installed: &Installed) -> Policy {
        let (scripts, job) = (&self.machine.scripts, &self.job);
        let policy = Policy::new(scripts.level)
            .backend(scripts.backend)
            .limits(job.limits(scripts))
            .network(job.grants.net)
            .hosts(job.grants.hosts.clone())
            .execute(scripts.may_execute && job.may_execute())
            .explores(interpreters.iter().any(|it| it.name == "bun"))
            .write(&self.work.path);
        let skills = job.skills.iter().flat_map(|(skill, real)| {
            let links = skill.links().iter().map(PathBuf::as_path).filter(|link| link.exists());
            [real.as_path(), skill.skill().folder()].into_iter().chain(links)
        });
        let others = interpreters
            .iter()
            .flat_map(|it| &it.reads)
            .chain(installed.folders())
            .chain(job.grants.read.iter().filter(|it| it.exists()));
        let policy = skills.chain(others.map(PathBuf::as_path)).fold(policy, Policy::read);
        job.grants.write.iter().filter(|it| it.exists()).fold(policy, Policy::write)
    }

    fn variables(
        &self,
        interpreters: &[&Interpreter],
        installed: &Installed,
        home: &Path,
        copies: &SkillCopies,
    ) -> environment::Variables {
        let (level, job) = (self.machine.scripts.level, &self.job);
        let modules =
            job.skills.iter().map(|(_, real)| real.clone()).chain(installed.python.clone());
        let own: [(&str, OsString); 9] = [
            ("PATH", environment::path(level, &job.grants, installed.programs(), interpreters)),
            ("CLAUDE_SKILL_DIR", copies.locate(&job.skills[0].1).into()),
            ("CLAUDE_PLUGIN_ROOT", copies.locate(job.skill().plugin_folder()).into()),
            ("PYTHONPATH", environment::joined(modules)),
            ("PYTHONUTF8", "1".into()),
            ("PYTHONDONTWRITEBYTECODE", "1".into()),
            // So that output streams, and a script that times out has still shown how far it got.
            ("PYTHONUNBUFFERED", "1".into()),
            ("DENO_NO_UPDATE_CHECK", "1".into()),
            ("NO_COLOR", "1".into()),
        ];
        let mut variables =
            environment::base(level, home, job.grants.env.iter().map(String::as_str));
        variables.extend(
            own.into_iter()
                .chain(installed.node_variables())
                .map(|(name, value)| (name.into(), value)),
        );
        let tsx = interpreters.iter().find(|it| it.name == "tsx").and_then(|it| it.args.last());
        variables.extend(tsx.map(|loader| ("HIVE_TSX_LOADER".into(), loader.clone())));
        variables
    }
}
