//! Tenants of one [`Hive`], and the pool of each.

use std::path::PathBuf;
use std::sync::Arc;

use hive_admit::AdmittingSource;
use hive_agent::{RunLimits, Standing};
use hive_core::{Error, ErrorKind, History, Result, SkillSource};
use hive_exec::{Executor, Session, WorkFolder};
use hive_registry::View;

use crate::hive::Shared;
use crate::model_choice::ModelChoice;
use crate::node::Rules;
use crate::run::invalid;
use crate::{Builder, Hive};

impl Hive {
    /// Starts the settings of a workspace, as a copy of this engine's.
    ///
    /// It sees this engine's skills, those of them that name it in `x-hive.workspace`, and above
    /// them the ones that are added here. It has its own pool, conversations and MCP connections.
    /// The catalog and its index are shared, and so are the parser, the matcher, the embedder
    /// and the admission of skills at their activation.
    pub fn workspace(&self, name: impl Into<String>) -> Builder {
        let mut builder = self.0.settings.clone().workspace(name);
        let connected = |(alias, model): (&String, &_)| {
            (alias.clone(), ModelChoice::Connected(Clone::clone(model)))
        };
        builder.models = self.0.models.named.iter().map(connected).collect();
        (builder.sources, builder.defined, builder.parent) =
            (Vec::new(), Vec::new(), Some(self.clone()));
        builder
    }

    /// The loans and the health of each skill that has been borrowed in this workspace.
    pub fn standings(&self) -> Vec<Standing> {
        self.0.pool.standings()
    }

    /// Waits for a skill's loans, runs its `cleanup`, and lets go of its body and its retirement.
    ///
    /// It is lent to no run meanwhile. It stays installed, and the next run that needs it loads it.
    pub async fn unload(&self, name: &str) -> Result<()> {
        let view = self.0.view().await?;
        let skill = view.require(name).await?;
        let _unloading = self.0.pool.unload(skill.name()).await?;
        let work = WorkFolder::under(self.0.places.home.join("runs"));
        let session = Session::new(self.0.executor(), work, self.0.events.clone());
        let report = session.clean_up(&*view.admit(&skill).await?).await;
        session.close().await;
        self.0.registry.forget(&skill).await;
        match report?.filter(|it| !it.output.succeeded()) {
            Some(report) => Err(Error::new(
                ErrorKind::InvalidSkill,
                format!("the cleanup of `{name}` failed: {report}"),
            )),
            None => Ok(()),
        }
    }

    /// Ends the connections to MCP servers, and waits for their programs. A later run reconnects.
    pub async fn close(&self) {
        futures::future::join_all(self.0.mcp.iter().map(hive_mcp::McpClient::close)).await;
    }
}

impl Shared {
    /// The skills that this workspace may borrow, as they are now.
    pub(crate) async fn view(&self) -> Result<View> {
        let view = match &self.workspace {
            Some(workspace) => workspace.view().await?,
            None => View::new(self.registry.snapshot().await),
        };
        let view = self.settings.only_skills.iter().cloned().fold(view, View::only);
        Ok(self.under_policy(view.unrouted(self.pool.withheld()), Rules::narrow_view))
    }

    /// What runs scripts, under the policy as it is now.
    pub(crate) fn executor(&self) -> Arc<Executor> {
        self.under_policy(Arc::clone(&self.executor), |rules, it| {
            Arc::new(it.below(&rules.scripts))
        })
    }

    pub(crate) fn limits(&self) -> RunLimits {
        self.under_policy(self.settings.limits, Rules::narrow_limits)
    }

    fn under_policy<T>(&self, own: T, narrow: impl Fn(&Rules, T) -> T) -> T {
        let Some(followed) = &self.node else { return own };
        followed.node.rules().iter().fold(own, |it, rules| narrow(rules, it))
    }

    /// A stored history may have been tampered with, so it can only name a folder of this workspace.
    pub(crate) fn conversation_folder(&self, history: &mut History) -> Result<PathBuf> {
        let number = match &mut history.folder {
            Some(number) => number,
            // Whoever guesses the number has the folder.
            none => none.insert(random_number()?),
        };
        if number.len() != 32 || !number.bytes().all(|it| it.is_ascii_hexdigit()) {
            return Err(invalid("the conversation's `folder` is not one that Hive gave it"));
        }
        let name = self.settings.workspace.iter().flat_map(|name| name.bytes());
        let escape = |byte: u8| match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'-' => char::from(byte).to_string(),
            _ => format!("%{byte:02x}"),
        };
        let workspace: String = name.map(escape).collect();
        Ok(self.places.home.join("conversations").join(format!("{workspace}_{number}")))
    }
}

fn random_number() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| {
        Error::new(ErrorKind::Io, format!("cannot get a random number: {cause}"))
    })?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
