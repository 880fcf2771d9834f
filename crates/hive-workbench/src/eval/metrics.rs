use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use hive_core::SkillName;
use serde::Serialize;

use super::Routed;

const MAX_CONFUSIONS: usize = 10;

/// The figures of an [`Evaluation`](crate::Evaluation). Shares run from 0 to 1, and a figure is
/// `None` where no case bears on it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// The number of cases that expect a skill. The next six figures are over these.
    pub with_skill: usize,
    /// The share with a right skill first.
    pub hit_at_1: Option<f64>,
    /// The mean share of the expected skills that are among the first five.
    pub recall_at_5: Option<f64>,
    /// The mean of one over the first right skill's rank, with 0 past the tenth.
    pub mrr: Option<f64>,
    /// The share with a right skill activated.
    pub right_activated: Option<f64>,
    /// The share with a right skill activated or in the shortlist.
    pub right_offered: Option<f64>,
    /// The mean number of activated skills.
    pub mean_activations: Option<f64>,
    /// The number of cases that expect no skill.
    pub without_skill: usize,
    /// The share of those that activate one, or the one that they say to avoid.
    pub false_activations: Option<f64>,
    /// [`Self::right_activated`] once a model has answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub right_activated_with_model: Option<f64>,
    /// [`Self::false_activations`] once a model has answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub false_activations_with_model: Option<f64>,
    /// The mean size of the prompt, over all cases.
    pub mean_prompt_tokens: Option<f64>,
}

/// A mistake that routing makes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Confusion {
    /// The skill that was wanted, if any was.
    pub expected: Option<String>,
    /// The one that came first in its place, if any did.
    pub got: Option<SkillName>,
    /// In how many cases.
    pub count: usize,
    /// The first of their queries.
    pub example: String,
}

#[expect(clippy::cast_precision_loss, reason = "counts of cases, skills and tokens")]
impl Metrics {
    /// The figures for some cases, which may come from several evaluations.
    pub fn of(cases: &[Routed]) -> Self {
        let mean = |cases: &[&Routed], value: &dyn Fn(&Routed) -> f64| {
            (!cases.is_empty())
                .then(|| cases.iter().map(|it| value(it)).sum::<f64>() / cases.len() as f64)
        };
        let (without, with): (Vec<_>, Vec<_>) =
            cases.iter().partition(|it| it.case.expect.is_empty());
        let recall = |it: &Routed| {
            let found = it.ranked.iter().take(5).filter(|name| it.is_right(name)).count();
            found as f64 / it.case.expect.iter().collect::<BTreeSet<_>>().len() as f64
        };
        let rank = |it: &Routed| it.ranked.iter().position(|name| it.is_right(name));
        let has_model = cases.iter().all(|it| it.activated_with_model.is_some());
        Self {
            with_skill: with.len(),
            hit_at_1: mean(&with, &|it| (rank(it) == Some(0)).into()),
            recall_at_5: mean(&with, &recall),
            mrr: mean(&with, &|it| rank(it).map_or(0.0, |rank| 1.0 / (rank + 1) as f64)),
            right_activated: mean(&with, &|it| it.has_right(&it.activated).into()),
            right_offered: mean(&with, &|it| {
                (it.has_right(&it.activated) || it.has_right(&it.listed)).into()
            }),
            mean_activations: mean(&with, &|it| it.activated.len() as f64),
            without_skill: without.len(),
            false_activations: mean(&without, &|it| it.first_false(&it.activated).is_some().into()),
            right_activated_with_model: mean(&with, &|it| it.has_right(it.with_model()).into())
                .filter(|_| has_model),
            false_activations_with_model: mean(&without, &|it| {
                it.first_false(it.with_model()).is_some().into()
            })
            .filter(|_| has_model),
            mean_prompt_tokens: mean(&[with, without].concat(), &|it| it.prompt_tokens as f64),
        }
    }
}

impl Confusion {
    pub(super) fn worst(cases: &[Routed]) -> Vec<Self> {
        let mut confusions = BTreeMap::new();
        for routed in cases {
            let expected = routed.case.expect.first();
            let got = if expected.is_some() {
                routed.ranked.first()
            } else {
                routed.first_false(&routed.activated)
            };
            if got.map_or(expected.is_some(), |got| !routed.is_right(got)) {
                let first = || Self {
                    expected: expected.cloned(),
                    got: got.cloned(),
                    count: 0,
                    example: routed.case.query.clone(),
                };
                confusions.entry((expected, got)).or_insert_with(first).count += 1;
            }
        }
        let mut confusions: Vec<Self> = confusions.into_values().collect();
        confusions.sort_by_key(|it| (Reverse(it.count), it.expected.is_none()));
        confusions.truncate(MAX_CONFUSIONS);
        confusions
    }
}

impl Routed {
    /// Whether what was activated, with the model if one was asked, is what the case expects.
    pub fn is_as_expected(&self) -> bool {
        let activated = self.activated_with_model.as_ref().unwrap_or(&self.activated);
        if self.case.expect.is_empty() {
            self.first_false(activated).is_none()
        } else {
            self.has_right(activated)
        }
    }

    fn with_model(&self) -> &[SkillName] {
        self.activated_with_model.as_deref().unwrap_or_default()
    }

    /// For a case that expects no skill.
    fn first_false<'a>(&self, activated: &'a [SkillName]) -> Option<&'a SkillName> {
        let avoid = self.case.avoid.as_deref();
        activated.iter().find(|name| avoid.is_none_or(|avoid| **name == avoid))
    }

    fn is_right(&self, name: &SkillName) -> bool {
        self.case.expect.iter().any(|expected| expected == name.as_str())
    }

    fn has_right(&self, names: &[SkillName]) -> bool {
        names.iter().any(|name| self.is_right(name))
    }
}
