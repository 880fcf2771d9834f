//! The tools that a model gets for its active skills.

mod intents;
mod read;
mod run;
mod work_file;
mod write;

use std::path::Path;
use std::sync::Arc;

use hive_core::{
    ActiveSkill, Effect, Error, ErrorKind, Events, Result, Tool, ToolReply, ToolSpec, Toolbox,
    async_trait, blocking,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) use self::read::read_bytes;
pub(crate) use self::work_file::WorkFile;
use crate::{Runtime, Session, job, preflight};

#[async_trait]
impl Toolbox for Session {
    async fn admit(&self, skill: &ActiveSkill) -> Result<()> {
        let (scripts, manifest) = (self.scripts(), skill.skill().manifest());
        if scripts.enabled && manifest.permissions.is_some() {
            let (session, skill) = (self.clone(), Arc::clone(skill.skill()));
            blocking(move || {
                session.scripts().grants.for_skill(skill.manifest(), session.scripts().level)
            })
            .await?;
        }
        if scripts.enabled && scripts.preflight {
            for warning in preflight::warnings(&self.executor.machine, skill).await {
                self.events.warn(warning);
            }
        }
        Ok(())
    }

    fn tools(&self, active: &[ActiveSkill]) -> Vec<Arc<dyn Tool>> {
        let scripts = self.scripts();
        let runs_commands = active.iter().any(|skill| job::takes_commands(scripts, skill));
        let needs = Needs {
            has_files: active.iter().any(|it| !it.files().is_empty() || !it.links().is_empty()),
            writes: runs_commands || scripts.enabled && !active.iter().all(changes_nothing),
            runs_commands,
            runs_scripts: scripts.enabled && active.iter().any(has_scripts),
        };
        self.scope(active).tools(needs)
    }

    fn all_tools(&self, active: &[ActiveSkill]) -> Vec<Arc<dyn Tool>> {
        let scripts = self.scripts();
        let needs = Needs {
            has_files: true,
            writes: scripts.enabled,
            runs_commands: scripts.offers_commands(),
            runs_scripts: scripts.enabled,
        };
        self.scope(active).tools(needs)
    }

    fn intents(&self, skill: &ActiveSkill) -> Vec<Arc<dyn Tool>> {
        if !self.has_intents() || !has_scripts(skill) {
            return Vec::new();
        }
        let scope = self.scope(std::slice::from_ref(skill));
        intents::of(skill).map(|intent| scope.offer(intent)).collect()
    }

    fn has_intents(&self) -> bool {
        self.scripts().enabled
    }

    fn release(&self, skill: &ActiveSkill) {
        self.warm_processes.lock().remove(skill.name());
    }

    async fn for_delegate(
        &self,
        callers: &[ActiveSkill],
        events: Events,
    ) -> Result<Arc<dyn Toolbox>> {
        Ok(Arc::new(self.delegate(callers, events).await?))
    }
}

impl Session {
    fn scope(&self, active: &[ActiveSkill]) -> Scope {
        Scope { session: self.clone(), active: active.into() }
    }
}

/// What some skills need tools for.
#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "each holds whatever the others are")]
struct Needs {
    has_files: bool,
    writes: bool,
    runs_commands: bool,
    runs_scripts: bool,
}

fn changes_nothing(skill: &ActiveSkill) -> bool {
    let intents = &skill.skill().manifest().intents;
    !intents.is_empty() && intents.iter().all(|intent| intent.effect == Effect::Pure)
}

/// A file with no extension may have a shebang, and a link may lead to a script.
fn has_scripts(skill: &ActiveSkill) -> bool {
    let may_be_script = |path: &Path| {
        let is_bare = path.extension().is_none() && !path.ends_with("LICENSE");
        is_bare || Runtime::of_extension(path).is_some()
    };
    skill
        .files()
        .iter()
        .map(Path::new)
        .chain(skill.links().iter().map(AsRef::as_ref))
        .any(may_be_script)
}

/// What a tool may reach.
#[derive(Clone)]
struct Scope {
    session: Session,
    active: Arc<[ActiveSkill]>,
}

impl Scope {
    fn tools(&self, needs: Needs) -> Vec<Arc<dyn Tool>> {
        let work = &self.session.work;
        let mut tools = Vec::new();
        if needs.has_files {
            tools.extend([self.offer(read::ListSkillFiles), self.offer(read::ReadResource)]);
        }
        if needs.writes || needs.runs_scripts || work.is_given() || work.has_inputs() {
            tools.push(self.offer(read::ReadFile));
        }
        if needs.writes {
            tools.extend([self.offer(write::WriteFile), self.offer(write::EditFile)]);
        }
        if needs.runs_commands {
            tools.push(self.offer(run::RunCommand));
        }
        if needs.runs_scripts {
            tools.push(self.offer(run::RunScript));
        }
        tools
    }

    fn offer(&self, action: impl Action) -> Arc<dyn Tool> {
        Arc::new(Offer { scope: self.clone(), action })
    }

    fn skill(&self, name: &str) -> Result<&ActiveSkill> {
        let names = self.active.iter().map(|skill| skill.name().as_str());
        let found = self.active.iter().find(|skill| *skill.name() == name);
        found.ok_or_else(|| Error::unknown("active skill", name, names))
    }

    fn max_output(&self) -> usize {
        self.session.scripts().limits.max_output
    }
}

/// A tool with typed arguments, whose errors go back to the model.
trait Action: Send + Sync + 'static {
    type Arguments: DeserializeOwned + Send;

    fn spec(&self) -> ToolSpec;

    fn act(
        &self,
        scope: &Scope,
        arguments: Self::Arguments,
    ) -> impl Future<Output = Result<ToolReply>> + Send;
}

struct Offer<A> {
    scope: Scope,
    action: A,
}

#[async_trait]
impl<A: Action> Tool for Offer<A> {
    fn spec(&self) -> ToolSpec {
        self.action.spec()
    }

    async fn call(&self, arguments: Value) -> Result<ToolReply> {
        let reply = match serde_json::from_value(arguments) {
            Ok(arguments) => self.action.act(&self.scope, arguments).await,
            Err(fault) => Err(Error::new(ErrorKind::InvalidInput, fault.to_string())),
        };
        reply.or_else(ToolReply::from_error)
    }
}

fn object(properties: &Value, required: &[&str]) -> Value {
    json!({ "type": "object", "properties": properties, "required": required })
}
