use std::collections::HashSet;

use hive_core::SchemaViolation;
use hive_core::text::abridge;
use serde_json::Value;

use crate::adapter::{self, Flaw};
use crate::check::excerpt;
use crate::{
    Attempt, AttemptRequest, Class, Failure, FailureKind, Kind, Node, Path, Plan, Redaction,
    Reference, Slot, StepId, Verdict,
};

const MAX_EVIDENCE_CHARACTERS: usize = 2_000;

/// A compiled JSON Schema.
pub type Validator<'a> = &'a (dyn Fn(&Value) -> Vec<SchemaViolation> + Send + Sync);

/// Puts one attempt through its step's checks, and through the built-in adapter where ordered.
pub struct Checker<'a> {
    order: &'a AttemptRequest,
    node: &'a Node,
    redaction: &'a Redaction,
    /// What has been found so far. The driver adds the output.
    pub attempt: Attempt,
}

impl<'a> Checker<'a> {
    /// A checker with nothing judged yet.
    pub fn new(plan: &'a Plan, order: &'a AttemptRequest) -> Self {
        let node = &plan.nodes()[order.step];
        let verdicts = vec![Verdict::Unjudged; node.slots().len()];
        let attempt = Attempt { verdicts, ..Attempt::default() };
        Self { order, node, redaction: plan.redaction(), attempt }
    }

    /// What stands for an effectful attempt whose process died.
    pub fn interrupted(plan: &'a Plan, order: &'a AttemptRequest) -> Attempt {
        let mut checker = Self::new(plan, order);
        checker.fail(FailureKind::Interrupted, "whether it had its effect is not known");
        Attempt { launched: true, ..checker.attempt }
    }

    /// Fills in the references. If one leads nowhere, that is the verdict, and there is no value.
    pub fn resolve<'v>(&mut self, output_of: impl Fn(StepId) -> &'v Value) -> Option<Value> {
        let mut params = self.node.params.value.clone();
        for Reference { site, source, path, written } in &self.node.params.references {
            let output = output_of(*source);
            let inner = || adapter::layers(output, true).find_map(|it| path.get(&it).cloned());
            let found = path.get(output).cloned().or_else(|| {
                let found = self.order.step_config.input.as_ref().and_then(|_| inner())?;
                self.attempt.adapted.push(format!("unwrapped {written}"));
                Some(found)
            });
            let Some(found) = found else {
                let evidence = format!("`{written}` is not in {}", excerpt(output));
                self.attempt.verdicts[0] = Verdict::Falsified(Failure {
                    adaptable: inner().is_some(),
                    is_malformed: inner().is_none(),
                    sources: vec![*source],
                    ..Failure::new(FailureKind::Check(Class::Shape), evidence)
                });
                return None;
            };
            *site.get_mut(&mut params)? = found;
        }
        Some(params)
    }

    /// Judges the parameters, and gives them as the step is to get them.
    pub fn before(&mut self, params: Value, schema: Option<Validator<'_>>) -> Value {
        self.judge(Side::Input, params, schema)
    }

    /// Judges the output, and gives it as the steps below are to get it, though not yet masked.
    pub fn after(&mut self, output: Value, schema: Option<Validator<'_>>) -> Value {
        self.record_run(Verdict::Passed);
        self.judge(Side::Output, output, schema)
    }

    /// Records that the step gave no output.
    pub fn fail(&mut self, failure_kind: FailureKind, evidence: &str) {
        let evidence = self.redaction.mask_text(evidence);
        let failure = Failure::new(failure_kind, abridge(&evidence, MAX_EVIDENCE_CHARACTERS));
        self.record_run(Verdict::Falsified(failure));
    }

    /// Records that the file which this parameter names is not in the step's folder.
    pub fn lack_file(&mut self, parameter: &str, file: &Value) {
        if self.attempt.verdicts[0] == Verdict::Passed {
            let evidence = format!(
                "`{parameter}`: the file {} is neither an input nor written by a step above",
                excerpt(&self.redaction.mask(file))
            );
            self.attempt.verdicts[0] = Verdict::Falsified(Failure {
                sources: Side::Input.sources(self.node, &[Path(vec![parameter.into()])]),
                is_malformed: true,
                ..Failure::new(FailureKind::Check(Class::Existence), evidence)
            });
        }
    }

    /// Whether no gate has failed so far.
    pub fn may_go_on(&self) -> bool {
        self.attempt.failures().all(|(slot, _)| !self.order.gates[slot])
    }

    /// What is wrong with the parameters, or else with the output, for an adapter to read.
    pub fn complaint(&self, kind: Kind) -> Option<&str> {
        let mut failures = self.attempt.failures();
        failures.find(|(slot, _)| self.node.slots()[*slot].kind() == kind).map(|it| &*it.1.evidence)
    }

    fn record_run(&mut self, verdict: Verdict) {
        if let Some(slot) = self.node.slots().iter().position(|it| matches!(it, Slot::Runs)) {
            self.attempt.verdicts[slot] = verdict;
        }
    }

    fn judge(&mut self, side: Side, mut value: Value, schema: Option<Validator<'_>>) -> Value {
        let (node, step_config) = (self.node, &self.order.step_config);
        let flaws = |value: &Value| side.flaws(node, value, schema);
        let (mut adaptable, mut is_malformed) = (false, false);
        if !flaws(&value).is_empty() {
            let sites: HashSet<&[String]> =
                node.params.references.iter().map(|it| &it.site.0[..]).collect();
            // What the author typed is not for an adapter to change.
            let may_touch = |place: &Path| {
                side == Side::Output || (0..=place.0.len()).any(|it| sites.contains(&place.0[..it]))
            };
            let has_adapter = match side {
                Side::Input => step_config.input.is_some(),
                Side::Output => step_config.output.is_some(),
            };
            // A field's name is what masks it, and an adapter may take that off.
            let masked = self.redaction.mask(&value).into_owned();
            match adapter::fit(&masked, &flaws, &may_touch, side == Side::Input) {
                Some(fitted) if has_adapter => {
                    let [from, to] = [&value, &fitted].map(|it| excerpt(&self.redaction.mask(it)));
                    self.attempt.adapted.push(format!("reshaped {from} to {to}"));
                    value = fitted;
                }
                Some(_) => adaptable = true,
                None => is_malformed = !holds_an_answer(&value, &flaws, &may_touch),
            }
        }

        // A value of the wrong shape says nothing about the checks on its content.
        let mut is_well_formed = true;
        for (position, slot) in node.slots().iter().enumerate().filter(|it| side.has(it.1)) {
            let found = match slot {
                Slot::Own(check) if is_well_formed => check.falsified_by(&value).map(|claim| {
                    let evidence = claim.evidence(&self.redaction.mask(&value));
                    (claim.class(), evidence, vec![claim.subject.clone()])
                }),
                Slot::Params | Slot::Returns if schema.is_some() => schema
                    .and_then(|it| self.violation(it, &value))
                    .inspect(|_| is_well_formed = false),
                Slot::Params => None,
                _ => {
                    self.attempt.verdicts[position] = Verdict::Unjudged;
                    continue;
                }
            };
            self.attempt.verdicts[position] =
                found.map_or(Verdict::Passed, |(class, evidence, places)| {
                    let sources = side.sources(node, &places);
                    let failure_kind = FailureKind::Check(class);
                    Verdict::Falsified(Failure {
                        failure_kind,
                        evidence,
                        adaptable,
                        sources,
                        is_malformed,
                    })
                });
        }
        value
    }

    fn violation(
        &self,
        schema: Validator<'_>,
        value: &Value,
    ) -> Option<(Class, String, Vec<Path>)> {
        const SHOWN: usize = 5;
        let places: Vec<Path> =
            schema(value).iter().map(|it| Path::from_pointer(&it.place)).collect();
        if places.is_empty() {
            return None;
        }
        // A validator quotes what it refuses, so the words come from the masked value.
        let shown = schema(&self.redaction.mask(value));
        let shown: Vec<String> = shown.iter().take(SHOWN).map(SchemaViolation::to_string).collect();
        let evidence = Some(shown.join("; ")).filter(|it| !it.is_empty());
        Some((Class::Shape, evidence.unwrap_or("a redacted part does not fit".into()), places))
    }
}

/// Whether a value has content that a check objects to, or has the right shape inside its wrappings.
fn holds_an_answer(
    value: &Value,
    flaws: &dyn Fn(&Value) -> Vec<Flaw>,
    may_touch: &dyn Fn(&Path) -> bool,
) -> bool {
    let of_form = |value: &Value| flaws(value).into_iter().filter(|flaw| flaw.is_of_form).collect();
    flaws(value).iter().any(|flaw| !flaw.is_of_form && flaw.class != Class::Existence)
        || adapter::fit(value, &of_form, may_touch, false).is_some()
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Input,
    Output,
}

impl Side {
    fn has(self, slot: &Slot) -> bool {
        !matches!(slot, Slot::Runs) && (slot.kind() == Kind::Pre) == (self == Self::Input)
    }

    /// No adapter is fitted to an invariant.
    fn flaws(self, node: &Node, value: &Value, schema: Option<Validator<'_>>) -> Vec<Flaw> {
        let violations =
            schema.map(|it| it(value)).unwrap_or_default().into_iter().map(|it| Flaw {
                place: Path::from_pointer(&it.place),
                class: Class::Shape,
                is_schema: true,
                is_of_form: !it.is_about_content,
            });
        let claims = node.slots().iter().filter_map(|slot| match slot {
            Slot::Own(check) if self.has(slot) && check.kind != Kind::Invariant => {
                check.falsified_by(value)
            }
            _ => None,
        });
        let claims = claims.map(|it| Flaw {
            place: it.subject.clone(),
            class: it.class(),
            is_schema: false,
            is_of_form: !it.applies_to(value),
        });
        violations.chain(claims).collect()
    }

    fn sources(self, node: &Node, places: &[Path]) -> Vec<StepId> {
        const MAX_PLACES: usize = 100;
        let is_faulty = |it: &&Reference| {
            self == Self::Input && places.iter().take(MAX_PLACES).any(|at| at.overlaps(&it.site))
        };
        let mut sources: Vec<StepId> =
            node.params.references.iter().filter(is_faulty).map(|it| it.source).collect();
        sources.sort_unstable();
        sources.dedup();
        sources
    }
}
