//! Whether the right skills trigger for labelled requests.

mod case;
mod metrics;
mod triggers;

use std::collections::BTreeSet;
use std::sync::Arc;

use hive_core::{ErrorKind, Event, Events, Result, SkillName, SkillSource};
use serde::Serialize;

pub use self::case::Case;
pub use self::metrics::{Confusion, Metrics};
use crate::request::Offer;
use crate::run::Run;
use crate::{Engine, Request, Workbench};

const RANKED: usize = 10;
/// Enough to search twice and then activate.
const MODEL_STEPS: usize = 4;

/// How routing did on some [`Case`]s.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The figures.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// The commonest mistakes, the worst first.
    pub confusions: Vec<Confusion>,
    /// What became of each case, in order.
    pub cases: Vec<Routed>,
}

/// What routing did with one [`Case`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Routed {
    /// The request and its labels.
    #[serde(flatten)]
    pub case: Case,
    /// The best skills, ten at most.
    pub ranked: Vec<SkillName>,
    /// The skills whose bodies would be in the prompt.
    pub activated: Vec<SkillName>,
    /// The skills that the shortlist describes or names.
    pub listed: Vec<SkillName>,
    /// The skills that were active once a model had answered, if one was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activated_with_model: Option<Vec<SkillName>>,
    /// The size of the prompt with its tools. It is 0 for a request that would be refused.
    pub prompt_tokens: usize,
}

impl Engine {
    /// Routes each case as a run would. No model is asked, and nothing is run.
    ///
    /// An expected skill that is not in the catalog gives a warning, and counts as a miss.
    pub async fn evaluate(
        self: &Arc<Self>,
        cases: impl IntoIterator<Item = Case>,
    ) -> Result<Evaluation> {
        let (skills, events) = (Arc::new(self.view().await?), self.events());
        let quiet = only_warnings(events);
        let mut routed = Vec::new();
        for case in cases {
            let ranked = skills.search(&case.query, RANKED).await?;
            let ranked = ranked.iter().map(|it| it.skill.name().clone()).collect();
            let preview =
                self.preview(Arc::clone(&skills), case.query.as_str().into(), quiet.clone());
            let (activated, listed, prompt_tokens) = match preview.await {
                Ok(preview) => (preview.activated, preview.listed, preview.prompt_tokens),
                Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Model) => {
                    return Err(error);
                }
                Err(refusal) => {
                    events.warn(format!("case {} would be refused: {refusal}", routed.len() + 1));
                    Default::default()
                }
            };
            let activated_with_model = None;
            routed.push(Routed {
                case,
                ranked,
                activated,
                listed,
                activated_with_model,
                prompt_tokens,
            });
        }

        let catalog = skills.catalog().await?;
        let expected: BTreeSet<_> =
            routed.iter().flat_map(|it| it.case.expect.iter().chain(&it.case.avoid)).collect();
        let mut absent = expected.into_iter().filter(|name| catalog.get(name).is_none());
        for name in absent.by_ref().take(RANKED) {
            events.warn(format!(
                "a case expects what cannot be picked: {}",
                catalog.explain_missing(name)
            ));
        }
        if let more @ 1.. = absent.count() {
            events.warn(format!("{more} more expected skills are not in the catalog"));
        }
        Ok(Evaluation {
            metrics: Metrics::of(&routed),
            confusions: Confusion::worst(&routed),
            cases: routed,
        })
    }

    /// The same, and then the default model gets each case. It can search for skills and activate
    /// them, but has no other tool.
    pub async fn evaluate_with_model(
        self: &Arc<Self>,
        cases: impl IntoIterator<Item = Case>,
    ) -> Result<Evaluation> {
        let mut evaluation = self.evaluate(cases).await?;
        let (skills, total) = (Arc::new(self.view().await?), evaluation.cases.len() as u64);
        let progress = |done| {
            self.events().emit(Event::Progress { step: "asking the model".into(), done, total });
        };
        for (done, routed) in (0..).zip(&mut evaluation.cases) {
            progress(done);
            let mut request = Request::new(&routed.case.query);
            request.offer = Offer::Activation;
            let mut run = Run::new(self, Arc::clone(&skills), &mut request, Events::default())?;
            run.agent()?;
            run.limits.max_steps = run.limits.max_steps.min(MODEL_STEPS);
            // `evaluate` has warned of a case that is refused.
            let activated = if routed.prompt_tokens == 0 {
                Vec::new()
            } else {
                Workbench::new(run, request).answer().await?.activated().to_vec()
            };
            routed.activated_with_model = Some(activated);
        }
        progress(total);
        evaluation.metrics = Metrics::of(&evaluation.cases);
        Ok(evaluation)
    }
}

/// A listener should not hear of a thousand activations that never ran.
fn only_warnings(events: &Events) -> Events {
    let events = events.clone();
    Events::new(move |event| {
        if matches!(event, Event::Warning { .. }) {
            events.emit(event);
        }
    })
}
