//! The tools that a model gets for its active skills.

mod intents;
mod read;
mod run;
mod work_file;
mod write;

use std::path::Path;
use std::sync::Arc;

use hive_core::{
    Admitted, Effect, Error, ErrorKind, Result, Tool, ToolReply, ToolSpec, async_trait,
};
use hive_io::blocking;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::read::read_bytes;
pub(crate) use self::work_file::WorkFile;
use crate::{Runtime, Session, call, preflight};

impl Session {
    /// Refuses a skill that asks for more than the host grants, and warns of what it will lack.
    pub async fn check_grants(&self, skill: &Admitted) -> Result<()> {
        let (scripts, manifest) = (self.scripts(), skill.skill().manifest());
        if scripts.enabled && manifest.permissions.is_some() {
            let (session, skill) = (self.clone(), Arc::clone(skill.skill()));
            blocking(move || session.scripts().grants_for(skill.manifest())).await?;
        }
        if scripts.enabled && scripts.preflight {
            for warning in preflight::warnings(&self.executor.machine, skill).await {
                self.events.warn(warning);
            }
        }
        Ok(())
    }

    /// The tools that these skills can use, apart from their intents.
    pub fn tools(&self, active: &[Admitted]) -> Vec<Arc<dyn Tool>> {
        let scripts = self.scripts();
        let runs_commands = self.has_shell && scripts.offers_commands()
            || active.iter().any(|skill| call::takes_commands(scripts, skill));
        let needs = Needs {
            has_files: active.iter().any(|it| !it.files().is_empty() || !it.links().is_empty()),
            writes: runs_commands || scripts.enabled && !active.iter().all(changes_nothing),
            runs_commands,
            runs_scripts: scripts.enabled && active.iter().any(has_scripts),
        };
        self.scope(active).tools(needs)
    }

    /// Those tools, and the others that some skill could use. The list is the same for any skills.
    pub fn all_tools(&self, active: &[Admitted]) -> Vec<Arc<dyn Tool>> {
        let scripts = self.scripts();
        let needs = Needs {
            has_files: true,
            writes: scripts.enabled,
            runs_commands: scripts.offers_commands(),
            runs_scripts: scripts.enabled,
        };
        self.scope(active).tools(needs)
    }

    /// The tools that belong to this skill alone.
    pub fn intents(&self, skill: &Admitted) -> Vec<Arc<dyn Tool>> {
        if !self.has_intents() || !has_scripts(skill) {
            return Vec::new();
        }
        let scope = self.scope(std::slice::from_ref(skill));
        intents::of(skill).map(|intent| scope.offer(intent)).collect()
    }

    /// Whether any skill can have such tools.
    pub fn has_intents(&self) -> bool {
        self.scripts().enabled
    }

    /// Ends whatever was kept running for a skill, whose loan is over.
    pub fn release(&self, skill: &Admitted) {
        self.runner.release(skill.name());
    }

    fn scope(&self, active: &[Admitted]) -> Scope {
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

fn changes_nothing(skill: &Admitted) -> bool {
    let intents = &skill.skill().manifest().intents;
    !intents.is_empty() && intents.iter().all(|intent| intent.effect == Effect::Pure)
}

/// A file with no extension may have a shebang, and a link may lead to a script.
fn has_scripts(skill: &Admitted) -> bool {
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
    active: Arc<[Admitted]>,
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
        Arc::new(ScopedTool { scope: self.clone(), action })
    }

    fn skill(&self, name: &str) -> Result<&Admitted> {
        let names = self.active.iter().map(|skill| skill.name().as_str());
        let found = self.active.iter().find(|skill| *skill.name() == name);
        found.ok_or_else(|| Error::unknown("active skill", name, names))
    }

    fn max_output(&self) -> usize {
        self.session.scripts().limits.max_output
    }
}

/// The spec of a tool, which is derived once, since the list is made anew for each step.
macro_rules! spec {
    ($arguments:ty, $name:literal, $description:literal) => {{
        static SPEC: std::sync::LazyLock<ToolSpec> =
            std::sync::LazyLock::new(|| ToolSpec::typed::<$arguments>($name, $description));
        SPEC.clone()
    }};
}
use spec;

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

struct ScopedTool<A> {
    scope: Scope,
    action: A,
}

#[async_trait]
impl<A: Action> Tool for ScopedTool<A> {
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
