use std::sync::Arc;

use futures::future::BoxFuture;
use hive_core::{Error, ErrorKind, Result, SkillName};
use hive_sandbox::Level;

/// A script that waits for a yes or a no.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Approval {
    /// Its skill. For a command, the first of the skills that it can reach.
    pub skill: SkillName,
    /// The script and its arguments, or the one line of a command.
    pub command: Vec<String>,
    /// What it will be given to read: an intent's parameters, for one.
    pub stdin: String,
    /// How tightly it will be held.
    pub level: Level,
    /// What it may do besides using its skill and the work folder, such as `read /data`.
    pub grants: Vec<String>,
}

pub(crate) type Approver = Arc<dyn Fn(Approval) -> BoxFuture<'static, bool> + Send + Sync>;

pub(crate) async fn ask(approver: Option<&Approver>, approval: Approval) -> Result<()> {
    let refusal = |what: &str| {
        Error::new(ErrorKind::Refused, format!("running this for `{}` {what}", approval.skill))
    };
    let Some(approver) = approver else {
        return Err(refusal("needs approval, and there is nobody to ask")
            .with_hint("run it from a terminal, or give the host an approver"));
    };
    if approver(approval.clone()).await { Ok(()) } else { Err(refusal("was not approved")) }
}
