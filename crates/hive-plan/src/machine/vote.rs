//! Decides whether another skill's answer may take the place of a step's own.
//!
//! A check can show that an answer is unwelcome, but not that another is true. So each skill that
//! gives a well-formed answer has a vote, and an answer needs more votes than any other.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::{Held, Machine};
use crate::attempt::Answer;
use crate::{AttemptRequest, Mode, StepCandidate, StepId, StepOutput};

/// What one skill made of a step's present inputs.
pub(super) struct Ballot {
    candidate: Arc<StepCandidate>,
    /// `None` if it gave no well-formed answer.
    answer: Option<StepOutput>,
}

/// The skills that stand behind each answer to one step.
pub(super) struct Votes<'a>(HashMap<Answer<'a>, BTreeSet<&'a str>>);

/// How one answer compares with the best of the others.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Support {
    Leads,
    Tied,
    Outvoted,
}

impl Votes<'_> {
    pub(super) fn support(&self, step_output: &StepOutput) -> Support {
        let rivals = self.0.iter().filter(|(answer, _)| **answer != step_output.answer());
        let best_rival = rivals.map(|(_, skills)| skills.len()).max();
        match best_rival.map(|rival| self.count(step_output).cmp(&rival)) {
            None | Some(std::cmp::Ordering::Greater) => Support::Leads,
            Some(std::cmp::Ordering::Equal) => Support::Tied,
            Some(std::cmp::Ordering::Less) => Support::Outvoted,
        }
    }

    fn count(&self, step_output: &StepOutput) -> usize {
        self.0.get(&step_output.answer()).map_or(0, BTreeSet::len)
    }
}

impl Machine {
    /// Keeps an attempt's answer, if it had the same inputs as the one that counts.
    pub(super) fn cast_ballot(&mut self, Held { order, attempt }: &Held) {
        let state = &mut self.steps[order.step];
        if state.current.as_ref().is_some_and(|current| current.order.has_inputs_of(order)) {
            let candidate = Arc::clone(&order.step_config.candidate);
            state.ballots.push(Ballot { candidate, answer: attempt.well_formed().cloned() });
        }
    }

    /// Asks the next skill that has not yet answered this step.
    pub(super) fn ask_next(&self, step: StepId) -> Option<AttemptRequest> {
        let current = &self.steps[step].current.as_ref()?.order;
        let is_unasked = |candidate: &&Arc<StepCandidate>| {
            candidate.digest != current.step_config.candidate.digest
                && self.ballot(step, candidate).is_none()
        };
        let candidate = self.bindings.of(step).others.iter().find(is_unasked)?;
        Some(AttemptRequest {
            step_config: self.swapped(step, candidate),
            mode: Mode::Run,
            ..current.clone()
        })
    }

    /// With `is_void`, the present answer has no votes, since the step below could not read it.
    pub(super) fn votes(&self, step: StepId, is_void: bool) -> Votes<'_> {
        let state = &self.steps[step];
        let mut votes: HashMap<_, BTreeSet<_>> = HashMap::new();
        for Ballot { candidate, answer } in &state.ballots {
            if let Some(step_output) = answer {
                votes.entry(step_output.answer()).or_default().insert(candidate.voter());
            }
        }
        if let Some(Held { order, attempt }) = &state.current
            && let Some(step_output) = attempt.well_formed()
        {
            votes
                .entry(step_output.answer())
                .or_default()
                .insert(order.step_config.candidate.voter());
            if is_void {
                votes.remove(&step_output.answer());
            }
        }
        Votes(votes)
    }

    /// Whether a second skill has given the step's present answer.
    pub(super) fn is_confirmed(&self, step: StepId) -> bool {
        let step_output = self.attempt(step).and_then(|attempt| attempt.step_output.as_ref());
        step_output.is_some_and(|step_output| self.votes(step, false).count(step_output) > 1)
    }

    /// What this skill answered, unless that was nothing or the same as the step has now.
    pub(super) fn dissent(&self, step: StepId, candidate: &StepCandidate) -> Option<&StepOutput> {
        let present = self.attempt(step)?.step_output.as_ref().map(StepOutput::answer);
        self.ballot(step, candidate)?
            .answer
            .as_ref()
            .filter(|other| Some(other.answer()) != present)
    }

    fn ballot(&self, step: StepId, candidate: &StepCandidate) -> Option<&Ballot> {
        self.steps[step].ballots.iter().rfind(|ballot| ballot.candidate.digest == candidate.digest)
    }
}
