//! The table of `hive doctor --self-test`, in Markdown for a bug report.

use std::path::Path;

use hive_facade::doctor::Check;
use hive_facade::{Error, Result};
use serde_json::json;

use super::self_test::{Targets, Trial, WAYS};
use crate::console::{self, Verdict};

/// The control: a way out that does not work even here proves nothing.
const UNCONFINED: &str = "basic";

/// `image` is that of the container back end, if `levels` has one.
pub(super) async fn run(
    hive: &Path,
    levels: &[Check],
    image: Option<String>,
    is_json: bool,
) -> Result<Verdict> {
    let available = levels.iter().filter(|level| level.available);
    let plan: Vec<_> =
        available.map(|level| (level.name.clone(), flags(&level.name, image.as_deref()))).collect();
    let program = hive.to_owned();
    let try_all = move || {
        let (targets, mut trials) = (Targets::new(&program)?, Vec::new());
        for (level, flags) in plan {
            console::note(format_args!("trying {level}"));
            trials.extend(targets.try_level(&level, &flags)?);
        }
        Ok(trials)
    };
    let trials =
        tokio::task::spawn_blocking(try_all).await.unwrap_or_else(|cause| Err(cause.into()));
    let trials: Vec<Trial> = trials.map_err(|cause| Error::io("test", hive, &cause))?;

    let confined = || trials.iter().filter(|trial| trial.level != UNCONFINED);
    let is_in_use = |name: &str| levels.iter().any(|level| level.required && level.name == name);
    let has_held = confined().next().is_some()
        && confined().all(|trial| {
            trial.open.is_empty() && (trial.error.is_none() || !is_in_use(&trial.level))
        })
        && levels.iter().all(|level| level.available || !level.required);
    let document =
        json!({ "ok": has_held, "system": system(), "levels": levels, "trials": trials });
    console::print(is_json, &document, || table(levels, &trials, has_held));
    Ok(has_held.into())
}

fn flags(level: &str, image: Option<&str>) -> Vec<String> {
    let mut flags = match level {
        "basic" | "strict" | "sandbox" => vec!["--level", level],
        backend => vec!["--level", "sandbox", "--backend", backend],
    };
    if let Some(image) = image.filter(|_| ["docker", "podman"].contains(&level)) {
        flags.extend(["--image", image]);
    }
    flags.into_iter().map(str::to_owned).collect()
}

fn system() -> String {
    let kernel = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let (os, architecture) = (std::env::consts::OS, std::env::consts::ARCH);
    format!("Hive {} on {os} {architecture} {kernel}", env!("CARGO_PKG_VERSION")).trim().into()
}

fn table(levels: &[Check], trials: &[Trial], has_held: bool) -> Vec<String> {
    let row = |level: &str, runtime: &str, cells: [&str; 9]| {
        format!(
            "| {level:8} | {runtime:10} | {} |",
            cells.map(|cell| format!("{cell:8}")).join(" | ")
        )
    };
    let mut lines = vec![
        system(),
        String::new(),
        row("level", "runtime", WAYS),
        row("--------", "----------", ["--------"; 9]),
    ];
    let is_possible =
        |way| trials.iter().any(|trial| trial.level == UNCONFINED && trial.open.contains(&way));
    for Trial { level, runtime, open, error } in trials {
        let cell = |way| match (open.contains(&way), level == UNCONFINED) {
            (true, true) => "works",
            (true, false) => "OPEN",
            (false, _) if error.is_some() => "error",
            (false, false) if is_possible(way) => "denied",
            (false, _) => "n/a",
        };
        lines.push(row(level, runtime, WAYS.map(cell)));
    }
    lines.push(String::new());
    for Trial { level, runtime, error, .. } in trials {
        lines.extend(error.iter().map(|error| format!("- {runtime} failed at {level}: {error}")));
    }
    for Check { name, available, detail, .. } in
        levels.iter().filter(|level| level.name != UNCONFINED)
    {
        lines.push(format!(
            "- {name} {}: {detail}",
            if *available { "has" } else { "is not available" }
        ));
    }
    lines.push(String::new());
    lines.push(
        if has_held {
            "No confined script got out."
        } else {
            "Confinement does not hold here, or could not be tried."
        }
        .into(),
    );
    lines
}
