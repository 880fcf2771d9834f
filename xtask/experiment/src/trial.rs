//! One task, one fault and one arm, through the real engine.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use hive_facade::Hive;
use hive_facade::plans::{Plan, PlanEvent, PlanReport, PlanStatus, RepairAction};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::skills;
use crate::task::Task;

pub(crate) const ARMS: [&str; 4] = ["no-recovery", "retry-step", "retry-plan", "hive"];
const RETRIES: usize = 3;

pub(crate) struct Trial<'a> {
    pub(crate) task: &'a Task,
    pub(crate) family: &'static str,
    pub(crate) fault: &'static str,
    /// The position of the step that has the fault.
    pub(crate) target: usize,
    pub(crate) lasts: bool,
    pub(crate) arm: &'static str,
}

/// What is counted of a trial.
#[derive(Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is a column of the results")]
pub(crate) struct Record {
    pub(crate) family: String,
    pub(crate) lasts: bool,
    pub(crate) has_remedy: bool,
    pub(crate) succeeded: bool,
    pub(crate) escalated: bool,
    pub(crate) is_right: bool,
    pub(crate) blames_the_target: bool,
    pub(crate) keeps_a_falsified_check: bool,
    pub(crate) steps: usize,
    pub(crate) steps_again: usize,
    pub(crate) repairs: usize,
    pub(crate) regressions_undone: usize,
    pub(crate) regressions_kept: usize,
    pub(crate) checks: usize,
    pub(crate) unverified: usize,
}

impl Trial<'_> {
    /// One that has run before is read from its trace.
    pub(crate) async fn record(&self, hive: &Hive, folder: &Path) -> Result<Record> {
        let duration = if self.lasts { "lasting" } else { "passing" };
        let name = [&self.task.name, self.fault, duration, self.arm].join("_");
        let trace = folder.join("traces").join(&name).with_extension("json");
        if !trace.exists() {
            let state = folder.join("injector").join(&name);
            fs::remove_dir_all(&state).ok();
            fs::create_dir_all(&state)?;
            fs::write(state.join("fault"), format!("s{} {} {duration}", self.target, self.fault))?;
            // In a new workspace, no check has a history and no skill a bad name.
            let tenant = hive.workspace(format!("{name}_{}", fastrand::u32(..))).build().await?;
            let (report, events) = self.run(&tenant, &state).await?;
            let record = self.count(&report, &events, &state);
            let draft = trace.with_extension("new");
            fs::write(
                &draft,
                json!({ "record": record, "report": report, "events": events }).to_string(),
            )?;
            fs::rename(draft, &trace)?;
            fs::remove_dir_all(state)?;
        }
        Ok(serde_json::from_value(
            serde_json::from_slice::<Value>(&fs::read(trace)?)?["record"].take(),
        )?)
    }

    async fn run(&self, hive: &Hive, state: &Path) -> Result<(PlanReport, Vec<PlanEvent>)> {
        let mut plan = self.task.plan(state);
        if self.arm != "hive" {
            plan["max_repairs"] = 0.into();
        }
        let (plans, plan) = (hive.plans(), Plan::from_value(plan)?);
        let mut report = plans.run(plan.clone()).await?;
        for _ in 0..RETRIES {
            report = match (report.run.status, self.arm) {
                (PlanStatus::Escalated, "retry-step") => plans.resume(&report.run.id, &[]).await?,
                (PlanStatus::Escalated, "retry-plan") => plans.run(plan.clone()).await?,
                _ => break,
            };
        }
        let events = plans.events(&report.run.id, 0).await?;
        Ok((report, events))
    }

    fn count(&self, report: &PlanReport, events: &[PlanEvent], state: &Path) -> Record {
        let steps = &self.task.steps;
        let output = |position: usize| report.outputs.get(&format!("s{position}"));
        let calls =
            |position| fs::read(state.join(format!("s{position}.calls"))).unwrap_or_default().len();
        let last = steps.len() - 1;
        let repairs = events.iter().filter(|it| it.kind == "repaired");
        Record {
            family: self.family.into(),
            lasts: self.lasts,
            has_remedy: skills::has_remedy(steps[self.target].operation, self.fault, self.lasts),
            succeeded: report.run.status == PlanStatus::Succeeded,
            escalated: report.repairs.iter().any(|it| it.action == RepairAction::HaltEscalate)
                && report.run.status == PlanStatus::Escalated,
            is_right: output(last).is_some_and(|it| it["values"] == json!(steps[last].truth)),
            blames_the_target: matches!(&report.root_causes[..], [only] if only.node == format!("s{}", self.target)),
            keeps_a_falsified_check: (0..=last)
                .any(|it| output(it).is_some_and(|output| !steps[it].passes(output))),
            steps: steps.len(),
            steps_again: (0..=last).map(|it| calls(it).saturating_sub(1)).sum(),
            repairs: repairs.clone().count(),
            regressions_undone: repairs
                .filter(|it| it.detail["outcome"]["result"] == "regressed")
                .count(),
            regressions_kept: regressions_kept(events),
            checks: steps.iter().map(|it| it.checks().len()).sum(),
            unverified: report.steps.iter().map(|it| it.unverified.len()).sum(),
        }
    }
}

/// Checks that had passed, and that failed in a repair which stood.
fn regressions_kept(events: &[PlanEvent]) -> usize {
    let (mut passing, mut latest, mut kept) = (HashSet::new(), HashMap::new(), 0);
    for event in events {
        match event.kind.as_str() {
            "judged" => {
                latest.insert(
                    (&event.node, &event.detail["slot"]),
                    event.detail["evidence"].is_null(),
                );
            }
            "repaired" if event.detail["outcome"]["result"] != "stands" => latest.clear(),
            "repairing" | "repaired" => {
                for (check, passed) in latest.drain() {
                    if passed {
                        passing.insert(check);
                    } else {
                        kept += usize::from(passing.remove(&check));
                    }
                }
            }
            _ => {}
        }
    }
    kept
}
