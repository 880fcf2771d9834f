//! Plans as they are read, checks and adapters, and the machine under random graphs and faults.
#![expect(clippy::unwrap_used, reason = "tests")]

mod checks;
mod machine;
mod reading;
mod simulation;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { rng_seed: RngSeed::Fixed(1), cases, failure_persistence: None, ..Config::default() }
}
