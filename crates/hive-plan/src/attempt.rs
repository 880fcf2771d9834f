//! What the machine asks of a driver, and what the driver hands back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Class, StepCandidate, StepId};

/// One attempt to make.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AttemptRequest {
    /// The step.
    pub step: StepId,
    /// Which of its attempts this is, from 1.
    pub number: usize,
    /// What to build its agent from.
    #[serde(rename = "assembly")]
    pub step_config: StepConfig,
    /// How far to go.
    pub mode: Mode,
    /// For each of its slots, whether a failure holds the step up.
    pub gates: Vec<bool>,
    /// What its parents made.
    pub inputs: Vec<(StepId, StepOutput)>,
    /// Whether it may change the world, so that its start must be on disk first.
    pub has_effect: bool,
}

/// What a step is built from. A repair changes this.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepConfig {
    /// The skill and the model.
    #[serde(rename = "offer")]
    pub candidate: Arc<StepCandidate>,
    /// What reshapes its parameters, where they do not fit.
    pub input: Option<Adapter>,
    /// What reshapes its output, where that does not fit.
    pub output: Option<Adapter>,
}

/// Something that reshapes data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Adapter {
    /// Unwraps, parses and coerces.
    BuiltIn,
    /// A skill with the intent `adapt`.
    Skill(Arc<StepCandidate>),
}

/// How far an attempt goes. A repair never runs an effectful step, so it needs the last two.
///
/// It is exhaustive, since a driver that took a new mode for `Run` could repeat an effect.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// All the way.
    Run,
    /// Only to the checks on its parameters.
    Rehearse,
    /// From this earlier result on.
    Readapt(StepOutput),
}

/// What an attempt made, by digest. The driver keeps the content, so it must know every part.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepOutput {
    /// The output.
    pub value: String,
    /// The output before any adapter.
    pub raw: String,
    /// The files that it and the steps above it wrote, if any.
    pub layer: Option<String>,
}

/// The output and the files, which are all that the steps below see of a step.
pub(crate) type Answer<'a> = (&'a str, Option<&'a str>);

/// What came of an order.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// One for each of the step's slots.
    pub verdicts: Vec<Verdict>,
    /// `None` if it did not get as far as an output.
    #[serde(rename = "product")]
    pub step_output: Option<StepOutput>,
    /// Whether its script or model was started.
    pub launched: bool,
    /// What adapters did.
    pub adapted: Vec<String>,
    /// A model's review. No decision reads it.
    pub advice: Option<String>,
}

/// What one attempt shows about one check.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Nothing.
    #[default]
    Unjudged,
    /// It holds.
    Passed,
    /// It does not.
    Falsified(Failure),
}

/// How a check failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The sort of failure.
    #[serde(rename = "symptom")]
    pub failure_kind: FailureKind,
    /// What was found, masked.
    pub evidence: String,
    /// Whether the built-in adapter would put it right.
    pub adaptable: bool,
    /// For parameters, the steps whose outputs are at fault.
    pub sources: Vec<StepId>,
    /// Whether the value is no answer at all, as opposed to one that a check does not like.
    #[serde(default)]
    pub is_malformed: bool,
}

/// The sort of failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureKind {
    /// A value is wrong.
    Check(Class),
    /// The step crashed or timed out.
    Crash,
    /// Policy forbids the step. No repair goes round that.
    Refusal,
    /// The run was killed while this effectful step was in flight.
    Interrupted,
}

impl AttemptRequest {
    /// All that it starts from.
    pub fn step_outputs(&self) -> impl Iterator<Item = &StepOutput> {
        let earlier =
            if let Mode::Readapt(step_output) = &self.mode { Some(step_output) } else { None };
        self.inputs.iter().map(|it| &it.1).chain(earlier)
    }

    pub(crate) fn has_inputs_of(&self, other: &Self) -> bool {
        let [own, other] = [self, other]
            .map(|order| order.inputs.iter().map(|(_, step_output)| step_output.answer()));
        own.eq(other)
    }
}

impl StepOutput {
    pub(crate) fn answer(&self) -> Answer<'_> {
        (&self.value, self.layer.as_deref())
    }
}

impl StepConfig {
    pub(crate) fn plain(candidate: &Arc<StepCandidate>) -> Self {
        Self { candidate: Arc::clone(candidate), input: None, output: None }
    }
}

impl Attempt {
    pub(crate) fn failures(&self) -> impl Iterator<Item = (usize, &Failure)> {
        self.verdicts.iter().enumerate().filter_map(|(slot, it)| Some((slot, it.failure()?)))
    }

    /// Whether the steps below would see any difference.
    pub(crate) fn differs_from(&self, other: &Self) -> bool {
        self.step_output.as_ref().map(StepOutput::answer)
            != other.step_output.as_ref().map(StepOutput::answer)
    }

    /// Its output, if that is an answer, whether or not the checks like it.
    pub(crate) fn well_formed(&self) -> Option<&StepOutput> {
        self.step_output
            .as_ref()
            .filter(|_| !self.failures().any(|(_, failure)| failure.is_malformed))
    }
}

impl Verdict {
    /// How it failed, if it did.
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Falsified(failure) => Some(failure),
            Self::Unjudged | Self::Passed => None,
        }
    }
}

impl Failure {
    /// A failure that no adapter helps.
    pub fn new(failure_kind: FailureKind, evidence: impl Into<String>) -> Self {
        let evidence = evidence.into();
        Self { failure_kind, evidence, adaptable: false, sources: Vec::new(), is_malformed: false }
    }
}
