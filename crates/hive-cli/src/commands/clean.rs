use std::time::Duration;

use hive_facade::{Age, Cleaning, Hive, Result};
use serde_json::json;

use crate::args::Common;
use crate::console::{self, Verdict};
use crate::setup::read_config;

const DEFAULT_AGE: Duration = Duration::from_hours(30 * 24);

pub(super) async fn clean(
    common: &Common,
    older_than: Option<Age>,
    dry_run: bool,
) -> Result<Verdict> {
    let config = read_config(common, None)?;
    let age = older_than.map(|age| age.0).or(config.retention()).unwrap_or(DEFAULT_AGE);
    // With the configuration, building would itself clean, also in a dry run.
    let hive = Hive::builder().build().await?;
    let removed = hive.clean(Cleaning::older_than(age).dry_run(dry_run)).await?;
    if common.json {
        console::json(&json!({ "removed": removed, "dry_run": dry_run }));
        return Ok(Verdict::Success);
    }
    for entry in &removed {
        console::line(format_args!("{} {entry}", if dry_run { "would remove" } else { "removed" }));
    }
    if removed.is_empty() {
        console::note("Nothing has been idle for that long; --older-than sets the age.");
    }
    Ok(Verdict::Success)
}
