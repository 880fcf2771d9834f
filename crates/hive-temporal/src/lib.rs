//! Runs Hive's plans on Temporal.
//!
//! The workflow is `hive-plan`'s machine, and each attempt is an activity. [`Temporal`] joins a
//! Temporal server to the store that its workers share, and an engine that has it as its cluster
//! submits plans there. A [`Worker`] runs them with its own engine's skills, models and policy.
//! [`replay`] checks that this version of Hive can replay a recorded history.
//!
//! ```no_run
//! # async fn example(stop: impl Future<Output = ()>) -> hive_facade::Result<()> {
//! use hive_facade::{Hive, cluster::Store, plans::Plan, scripts::Scripts};
//! use hive_temporal::{Temporal, Worker};
//!
//! let temporal = Temporal::connect("127.0.0.1:7233", Store::open("s3://hive").await?).await?;
//!
//! // On the machine that submits:
//! let hive = Hive::builder().cluster(temporal.clone()).build().await?;
//! let report = hive.plans().run(Plan::read("plan.yaml")?).await?;
//!
//! // On each worker:
//! let hive = Hive::builder().skills("./skills").scripts(Scripts::on()).build().await?;
//! Worker::new(temporal, hive).run(stop).await
//! # }
//! ```

mod activities;
mod client;
mod worker;
mod workflow;

use hive_facade::{Error, ErrorKind};

pub use crate::client::Temporal;
pub use crate::worker::{Worker, replay};

/// The innermost cause, since the outer ones only name the SDK's layers.
fn failure(kind: ErrorKind, action: &str, fault: &(dyn std::error::Error + 'static)) -> Error {
    let cause = std::iter::successors(Some(fault), |it| it.source()).last().unwrap_or(fault);
    Error::new(kind, format!("cannot {action}: {cause}"))
}
