use std::collections::HashMap;
use std::fmt;

use hive_core::{Effect, Result};
use serde_json::{Value, json};

use crate::check::{Patterns, is_empty};
use crate::format::{self, NodeFormat};
use crate::{Check, Kind, StepId, Template, invalid};

/// One step of a plan.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Node {
    /// Its name in the plan.
    pub id: String,
    /// The skill, as `name` or `name@range`. With `None`, the best one.
    pub skill: Option<String>,
    /// The intent to call. With `None`, an agent gets the parameter `message`.
    pub intent: Option<String>,
    /// Its parameters.
    pub params: Template,
    /// The author's word on what running it again would do.
    pub effect: Option<Effect>,
    /// A JSON Schema for its output, in place of the intent's.
    pub returns: Option<Value>,
    /// The only skills that may stand in for its own. With `None`, those that the host trusts,
    /// unless it names its skill.
    pub substitutes: Option<Vec<String>>,
    /// What a model is asked about the output, as advice.
    pub review: Option<String>,
    slots: Vec<Slot>,
}

/// One line of a step's ledger.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Slot {
    /// Its references lead somewhere, and its parameters fit the intent's schema.
    Params,
    /// It neither crashed nor timed out.
    Runs,
    /// Its output fits the declared schema.
    Returns,
    /// A check from the plan.
    Own(Check),
}

impl Node {
    pub(super) fn parse(
        id: &str,
        value: &Value,
        steps: &HashMap<String, StepId>,
        patterns: &mut Patterns,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let node: NodeFormat = format::read(value)?;
        let params = params(node.intent.is_some(), node.message, node.params)?;
        let params = Template::parse(&params, steps, warnings)?;
        if !params.value.is_object() && params.references.iter().all(|it| !it.site.is_whole()) {
            return Err(invalid("`params` must be a mapping, or a reference to one"));
        }
        let check = |(value, number): (&Value, usize)| {
            Check::parse(value, patterns).map_err(|it| it.context(format_args!("check {number}")))
        };
        let checks: Vec<Check> =
            node.checks.iter().flatten().zip(1..).map(check).collect::<Result<_>>()?;
        let (before, after): (Vec<_>, Vec<_>) =
            checks.into_iter().map(Slot::Own).partition(|it| it.kind() == Kind::Pre);
        Ok(Self {
            id: id.to_owned(),
            skill: node.skill,
            intent: node.intent,
            params,
            effect: node.effect,
            returns: node.returns.map(Value::Object),
            substitutes: node.substitutes,
            review: node.review,
            slots: [vec![Slot::Params], before, vec![Slot::Runs, Slot::Returns], after].concat(),
        })
    }

    /// The parts of its message that the author wrote out.
    pub fn literal_message(&self) -> String {
        let message = &self.params.value["message"];
        let parts = message.as_array().map_or(std::slice::from_ref(message), Vec::as_slice);
        parts.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
    }

    /// All that is checked, in the order that it is.
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }
}

fn params(has_intent: bool, message: Option<Value>, params: Option<Value>) -> Result<Value> {
    match (has_intent, message, params) {
        (true, None, params) => Ok(params.unwrap_or_else(|| json!({}))),
        (true, Some(_), _) => Err(invalid("it has both an `intent` and a `message`")),
        (false, None, _) => Err(invalid("it needs an `intent` or a `message`")),
        (false, Some(_), Some(_)) => Err(invalid("`params` are for an intent")
            .with_hint("a `message` may be a list of texts and references")),
        (false, Some(message), None) => {
            let parts = message.as_array().map_or(std::slice::from_ref(&message), Vec::as_slice);
            if is_empty(&message) || !parts.iter().all(Value::is_string) {
                return Err(invalid("`message` must be text, or a list of texts and references"));
            }
            Ok(json!({ "message": message }))
        }
    }
}

impl Slot {
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Params => Kind::Pre,
            Self::Runs | Self::Returns => Kind::Post,
            Self::Own(check) => check.kind,
        }
    }

    /// Whether it is a gate whatever its history.
    pub(crate) fn is_pinned(&self) -> bool {
        !matches!(self, Self::Own(check) if !check.gate && check.kind != Kind::Invariant)
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Params => f.write_str("params"),
            Self::Runs => f.write_str("runs"),
            Self::Returns => f.write_str("returns"),
            Self::Own(check) => check.fmt(f),
        }
    }
}
