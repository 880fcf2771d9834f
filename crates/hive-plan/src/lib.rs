//! Plans, their checks, and the decisions that repair them. It does no I/O.
//!
//! A driver reads a [`Plan`], finds the skills of its [`Bindings`], and feeds a [`Machine`]. For
//! each [`AttemptRequest`] that comes back, it runs a step under a [`Checker`] and hands in the
//! [`Attempt`]. The same inputs always give the same decisions, so a run is resumed by replaying
//! them.
//!
//! ```
//! let plan = hive_plan::Plan::from_value(serde_json::json!({ "nodes": [
//!     { "id": "table", "intent": "read_table" },
//!     { "id": "chart", "intent": "draw", "params": { "rows": "$table.rows" } },
//! ] }))?;
//! assert_eq!(plan.graph().parents(plan.step("chart")?), [plan.step("table")?]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod adapter;
mod attempt;
mod bindings;
mod check;
mod checker;
mod event;
mod format;
mod graph;
mod machine;
mod number;
mod outline;
mod path;
mod plan;
mod redaction;
mod template;
mod typing;

pub use hive_core;

pub use crate::adapter::is_faithful;
pub use crate::attempt::{
    Adapter, Attempt, AttemptRequest, Failure, FailureKind, Mode, StepConfig, StepOutput, Verdict,
};
pub use crate::bindings::{Binding, Bindings, Role, StepCandidate};
pub use crate::check::{Check, Class, Kind};
pub use crate::checker::{Checker, Validator};
pub use crate::event::{Event, Outcome, PlanStatus, RepairAction};
pub use crate::format::plan_schema;
pub use crate::graph::{Graph, StepId};
pub use crate::machine::{CheckStats, Decisions, Input, Machine, Settled, dispatch};
pub use crate::number::loses_digits;
pub use crate::path::Path;
pub use crate::plan::{Node, Plan, Slot};
pub use crate::redaction::Redaction;
pub use crate::template::{Reference, Template};
pub use crate::typing::check_types;

fn invalid(message: impl Into<String>) -> hive_core::Error {
    hive_core::Error::new(hive_core::ErrorKind::InvalidInput, message)
}
