//! Tests what a skill does, from its `evals/evals.json`.
//!
//! A [`Suite`] is that file. A [`Tester`] runs each [`Eval`] of it with the skill and without, has
//! each [`Assertion`] graded, and writes the files that skill-creator and agentskills.io describe.
//! The [`Benchmark`] that it gives has every [`Trial`] and its [`Grade`]s.
//!
//! ```no_run
//! # async fn example(hive: hive_facade::Hive) -> hive_facade::Result<()> {
//! use hive_evals::{Arm, Suite, Tester};
//!
//! let suite = Suite::read("skills/pdf/evals/evals.json")?;
//! let tester = Tester::new(&hive, "pdf").await?;
//! let benchmark = tester.run(&suite, "results".as_ref(), |_| {}).await?;
//! println!("{:?}", benchmark.pass_rate(Arm::WithSkill));
//! # Ok(())
//! # }
//! ```

mod benchmark;
mod evidence;
mod grading;
mod inputs;
mod report;
mod suite;
mod tester;

pub use crate::benchmark::{Arm, Benchmark, Trial};
pub use crate::grading::{Grade, Grader};
pub use crate::suite::{Assertion, Eval, Suite};
pub use crate::tester::{Step, Tester};
