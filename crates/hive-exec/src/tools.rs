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
        let (scope, scripts) =
            (Scope { session: self.clone(), active: active.into() }, self.scripts());
        let runs_scripts = scripts.enabled && active.iter().any(has_scripts);
        let runs_commands = active.iter().any(|skill| job::takes_commands(scripts, skill));
        let writes = runs_commands || scripts.enabled && !active.iter().all(changes_nothing);
        let mut tools = Vec::new();
        if active.iter().any(|skill| !skill.files().is_empty() || !skill.links().is_empty()) {
            tools.extend([scope.offer(read::ListSkillFiles), scope.offer(read::ReadResource)]);
        }
        if writes || runs_scripts || self.work.is_given() || self.work.has_inputs() {
            tools.push(scope.offer(read::ReadFile));
        }
        if writes {
            tools.extend([scope.offer(write::WriteFile), scope.offer(write::EditFile)]);
        }
        if runs_commands {
            tools.push(scope.offer(run::RunCommand));
        }
        if runs_scripts {
            tools.push(scope.offer(run::RunScript));
            tools.extend(intents::of(active).into_iter().map(|intent| scope.offer(intent)));
        }
        tools
    }

    fn release(&self, skill: &ActiveSkill) {
        self.residents.lock().remove(skill.name());
    }

    async fn for_delegate(
        &self,
        callers: &[ActiveSkill],
        events: Events,
    ) -> Result<Arc<dyn Toolbox>> {
        Ok(Arc::new(self.delegate(callers, events).await?))
    }
}

/// Each needless tool is one more that a small model picks by mistake.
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
