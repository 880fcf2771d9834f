//! The table of `hive doctor --self-test`, in Markdown for a bug report.

use std::path::Path;

use hive_facade::doctor::{Check, DoctorReport};
use hive_facade::{Error, Result};
use serde_json::json;

use super::self_test::{Targets, Trial, WAYS};
use crate::console::{self, Verdict};

/// The control: a way out that does not work even here proves nothing.
const UNCONFINED: &str = "basic";

pub(super) async fn run(hive: &Path, report: &DoctorReport, is_json: bool) -> Result<Verdict> {
    let (levels, image) = (&report.levels, &report.image);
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
    let trials = hive_io::blocking(try_all).await;
    let trials: Vec<Trial> = trials.map_err(|cause| Error::io("test", hive, &cause))?;

    let in_use = levels.iter().find(|level| level.required).map_or(UNCONFINED, |level| &level.name);
    let has_held = has_held(&trials, in_use, cfg!(target_os = "macos"));
    let document =
        json!({ "ok": has_held, "system": system(), "levels": levels, "trials": trials });
    console::print(is_json, &document, || table(levels, &trials, has_held));
    Ok(has_held.into())
}

/// It needs a control that got out, a confined script that ran to its end, and no failure at the level in use.
fn has_held(trials: &[Trial], in_use: &str, on_macos: bool) -> bool {
    let (controls, confined): (Vec<_>, Vec<_>) =
        trials.iter().partition(|trial| trial.level == UNCONFINED);
    let mut own = trials.iter().filter(|trial| trial.level == in_use).peekable();
    controls.iter().any(|trial| !trial.open.is_empty())
        && confined.iter().any(|trial| trial.error.is_none())
        && own.peek().is_some()
        && own.all(|trial| trial.error.is_none())
        && confined
            .iter()
            .all(|trial| trial.open.iter().all(|way| is_known_limit(&trial.level, way, on_macos)))
}

/// macOS has no way to end a process that has detached.
fn is_known_limit(level: &str, way: &str, on_macos: bool) -> bool {
    on_macos && way == "outlive" && ["strict", "sandbox"].contains(&level)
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
            (true, false) if is_known_limit(level, way, cfg!(target_os = "macos")) => "known",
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_needs_a_control_and_a_trial_at_the_level_in_use() {
        let verdict = |trials: &[(&str, &[&'static str])], on_macos| {
            let trial = |(level, open): &(&str, &[&'static str])| Trial {
                level: (*level).into(),
                runtime: "shell",
                open: open.to_vec(),
                error: None,
            };
            has_held(&trials.iter().map(trial).collect::<Vec<_>>(), "strict", on_macos)
        };
        let control = ("basic", &["read"][..]);
        assert!(verdict(&[control, ("strict", &[])], false));
        assert!(!verdict(&[("basic", &[]), ("strict", &[])], false));
        assert!(!verdict(&[control, ("sandbox", &[])], false));
        assert!(!verdict(&[control, ("strict", &[]), ("sandbox", &["tcp"])], false));
        assert!(!verdict(&[control, ("strict", &["outlive"])], false));
        assert!(verdict(&[control, ("strict", &["outlive"])], true));
    }
}
