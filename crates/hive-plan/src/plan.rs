mod node;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use hive_core::Result;
use hive_core::text::shorten;
use serde::Deserialize;
use serde_json::Value;

pub use self::node::{Node, Slot};
use crate::check::Patterns;
use crate::format::{self, EdgeFormat, Name, PlanFormat, unknown};
use crate::template::is_name_character;
use crate::{Graph, Redaction, StepId, invalid};

const VERSION: u64 = 1;
const MAX_NODES: usize = 100_000;
const MAX_ID_CHARACTERS: usize = 128;

/// A task as a graph of steps. It has no cycle, no dangling reference and no idle check.
#[derive(Debug, Clone)]
pub struct Plan {
    source: Value,
    nodes: Vec<Node>,
    steps: HashMap<String, StepId>,
    graph: Graph,
    redaction: Redaction,
    warnings: Vec<String>,
    pub(crate) max_repairs: usize,
    pub(crate) max_parallel: usize,
    pub(crate) gate_after: usize,
}

impl Plan {
    /// Reads a plan. An error names the node at fault.
    pub fn from_value(source: Value) -> Result<Self> {
        if let Some(version) = source["version"].as_u64().filter(|version| *version != VERSION) {
            return Err(invalid(format!("the plan is of version {version}"))
                .with_hint(format!("this Hive reads version {VERSION}")));
        }
        let plan: PlanFormat = format::read(&source).map_err(|fault| {
            if source.is_object() { fault } else { fault.with_hint("a plan has `nodes`") }
        })?;
        let written = &plan.nodes.unwrap_or_default();
        let ids = ids(written)?;
        let mut steps = HashMap::new();
        if let Some((_, id)) =
            ids.iter().enumerate().find(|(step, id)| steps.insert((*id).clone(), *step).is_some())
        {
            return Err(invalid(format!("two nodes have the id `{id}`")));
        }

        let (mut nodes, mut warnings, mut patterns) = (Vec::new(), Vec::new(), Patterns::default());
        for (id, value) in ids.iter().zip(written) {
            let mut own = Vec::new();
            let node = Node::parse(id, value, &steps, &mut patterns, &mut own);
            nodes.push(node.map_err(|it| it.context(format_args!("node `{id}`")))?);
            warnings.extend(own.iter().map(|warning| format!("node `{id}`: {warning}")));
        }
        let graph = graph(&nodes, &plan.edges.unwrap_or_default(), &steps)?;
        let redaction = plan.redact.map(|it| Redaction::parse(&it, &mut patterns));
        let redaction = redaction.transpose().map_err(|it| it.context("`redact`"))?;
        Ok(Self {
            max_repairs: setting("max_repairs", plan.max_repairs.unwrap_or(8), 0..=100)?,
            max_parallel: setting("max_parallel", plan.max_parallel.unwrap_or(8), 1..=256)?,
            gate_after: setting("gate_after", plan.gate_after.unwrap_or(3), 3..=1_000_000)?,
            redaction: redaction.unwrap_or_default(),
            source,
            nodes,
            steps,
            graph,
            warnings,
        })
    }

    /// The plan as it was written.
    pub fn source(&self) -> &Value {
        &self.source
    }

    /// What its author calls it.
    pub fn name(&self) -> Option<&str> {
        self.source["name"].as_str()
    }

    /// Its nodes, by [`StepId`].
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The step with this id.
    pub fn step(&self, id: &str) -> Result<StepId> {
        find(&self.nodes, &self.steps, id)
    }

    /// Its edges, with those that references imply.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// What it masks.
    pub fn redaction(&self) -> &Redaction {
        &self.redaction
    }

    /// Adds warnings about the text that it was read from.
    #[must_use]
    pub fn with_warnings(mut self, warnings: impl IntoIterator<Item = String>) -> Self {
        self.warnings.extend(warnings);
        self
    }

    /// What is allowed, but probably not meant.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

fn ids(nodes: &[Value]) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct WithId {
        id: Name,
    }

    if nodes.is_empty() {
        return Err(invalid("the plan has no `nodes`"));
    }
    if nodes.len() > MAX_NODES {
        return Err(invalid(format!("the plan has more than {MAX_NODES} nodes")));
    }
    let id = |node: &Value| {
        let id = String::from(format::read::<WithId>(node)?.id);
        if (1..=MAX_ID_CHARACTERS).contains(&id.chars().count())
            && id.chars().all(is_name_character)
        {
            return Ok(id);
        }
        Err(invalid(format!("`{}` cannot be an id", shorten(&id, 60)))
            .with_hint(format!("use up to {MAX_ID_CHARACTERS} letters, digits, `_` and `-`")))
    };
    let numbered = nodes.iter().zip(1..);
    numbered.map(|(node, at)| id(node).map_err(|it| it.context(format!("node {at}")))).collect()
}

fn find(nodes: &[Node], steps: &HashMap<String, StepId>, id: &str) -> Result<StepId> {
    steps.get(id).copied().ok_or_else(|| unknown("node", id, nodes.iter().map(|it| &*it.id)))
}

fn graph(nodes: &[Node], edges: &[Value], steps: &HashMap<String, StepId>) -> Result<Graph> {
    let sources = |node: &Node| node.params.references.iter().map(|it| it.source).collect();
    let mut parents: Vec<Vec<StepId>> = nodes.iter().map(sources).collect();
    for (edge, number) in edges.iter().zip(1..) {
        let EdgeFormat { from, to } =
            format::read(edge).map_err(|fault| fault.context(format_args!("edge {number}")))?;
        let (from, to) = (String::from(from), String::from(to));
        let end = |id: &str| {
            find(nodes, steps, id)
                .map_err(|it| it.context(format_args!("the edge from `{from}` to `{to}`")))
        };
        parents[end(&to)?].push(end(&from)?);
    }
    Graph::new(parents).map_err(|cycle| {
        const SHOWN: usize = 20;
        let mut names: Vec<_> =
            cycle.iter().take(SHOWN).map(|it| format!("`{}`", nodes[*it].id)).collect();
        names.extend((cycle.len() > SHOWN).then(|| format!("{} more", cycle.len() - SHOWN)));
        invalid(format!("the plan has a cycle: {} → {}", names.join(" → "), names[0]))
    })
}

fn setting(key: &str, value: usize, allowed: RangeInclusive<usize>) -> Result<usize> {
    if allowed.contains(&value) {
        return Ok(value);
    }
    Err(invalid(format!("`{key}` must be from {} to {}", allowed.start(), allowed.end())))
}
