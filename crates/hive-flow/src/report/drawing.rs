//! What the two forms of a report show of the graph, and of an output.

use std::collections::{HashMap, HashSet};

use hive_core::text::shorten;

use super::{PlanReport, StepReport, StepState};

/// Nobody can read a larger graph, and Mermaid refuses more than 500 edges.
const MAX_NODES: usize = 150;
const MAX_EDGES: usize = 500;
const MAX_OUTPUT_CHARACTERS: usize = 1_000;

pub(super) struct Drawing<'a> {
    /// Each with what became of it: `done`, `repaired`, `escalated`, `unconfirmed` or `waiting`.
    pub(super) nodes: Vec<(&'a StepReport, &'static str)>,
    /// By position in `nodes`.
    pub(super) edges: Vec<(usize, usize)>,
    /// What was left out, if anything.
    pub(super) caption: Option<String>,
}

impl PlanReport {
    /// Each step with what became of it.
    pub(super) fn fates(&self) -> Vec<(&StepReport, &'static str)> {
        let causes: HashSet<&str> = self.root_causes.iter().map(|it| &*it.node).collect();
        let fate = |step: &StepReport| match step.state {
            StepState::Done if causes.contains(&*step.node) && self.escalations.is_empty() => {
                "repaired"
            }
            StepState::Done if causes.contains(&*step.node) => "suspect",
            StepState::Done => "done",
            StepState::Escalated => "escalated",
            StepState::Unconfirmed => "unconfirmed",
            StepState::Waiting => "waiting",
        };
        let repaired: HashSet<&str> =
            self.repairs.iter().filter(|it| it.stands).map(|it| &*it.node).collect();
        let is_repaired =
            |it: &StepReport| it.state == StepState::Done && repaired.contains(&*it.node);
        self.steps
            .iter()
            .map(|it| (it, if is_repaired(it) { "repaired" } else { fate(it) }))
            .collect()
    }

    pub(super) fn drawing(&self) -> Drawing<'_> {
        let mut nodes = self.fates();
        let is_trouble = |fate| matches!(fate, "repaired" | "suspect" | "escalated");
        let troubled = nodes.iter().filter(|it| is_trouble(it.1));
        let near: HashSet<&String> = troubled.flat_map(|it| &it.0.after).collect();
        if nodes.len() > MAX_NODES {
            nodes.sort_by_key(|(step, fate)| {
                (!is_trouble(fate), !near.contains(&step.node), step.depth)
            });
            nodes.truncate(MAX_NODES);
        }
        nodes.sort_by_key(|(step, _)| step.depth);
        let positions: HashMap<&String, usize> =
            nodes.iter().zip(0..).map(|(it, at)| (&it.0.node, at)).collect();
        let edges = nodes.iter().zip(0..).flat_map(|((step, _), to)| {
            step.after.iter().filter_map(|it| positions.get(it)).map(move |from| (*from, to))
        });
        let edges: Vec<_> = edges.take(MAX_EDGES).collect();
        let all_edges: usize = self.steps.iter().map(|it| it.after.len()).sum();
        let caption = (nodes.len() < self.steps.len() || edges.len() < all_edges).then(|| {
            format!(
                "This shows {} of {} steps and {} of {all_edges} edges, those with trouble first.",
                nodes.len(),
                self.steps.len(),
                edges.len()
            )
        });
        Drawing { nodes, edges, caption }
    }

    pub(super) fn title(&self) -> String {
        format!("{}: {}", self.run.name.as_deref().unwrap_or("Plan"), self.run.status)
    }

    pub(super) fn excerpt(&self, step: &StepReport) -> Option<String> {
        Some(
            shorten(&self.outputs.get(&step.node)?.to_string(), MAX_OUTPUT_CHARACTERS).into_owned(),
        )
    }
}
