use hive_facade::Result;
use hive_facade::cluster::NodePolicy;
use hive_server::Role;
use serde_json::json;

use super::serving::client;
use crate::args::{Common, Policy};
use crate::console::{self, Verdict};

pub(super) async fn policy(common: &Common, command: &Policy) -> Result<Verdict> {
    let (document, lines) = match command {
        Policy::Set { file, node, to } => {
            let policy = NodePolicy::read(file)?;
            if client(to, Role::Admin)?.set_policy(node, &policy).await? == 0 {
                console::note(format_args!(
                    "warning: the policy for `{node}` holds for no token yet"
                ));
            }
            (
                json!({ "node": node, "policy": policy.as_value() }),
                vec![format!("set the policy for {node}")],
            )
        }
        Policy::List { from } => {
            let policies = client(from, Role::Admin)?.policies().await?;
            let lines = policies.iter().map(|(node, it)| format!("{node}  {it}")).collect();
            (json!({ "policies": policies }), lines)
        }
        Policy::Remove { node, from } => {
            client(from, Role::Admin)?.remove_policy(node).await?;
            (
                json!({ "node": node, "policy": null }),
                vec![format!("removed the policy for {node}")],
            )
        }
    };
    console::print(common.json, &document, || lines);
    Ok(Verdict::Success)
}
