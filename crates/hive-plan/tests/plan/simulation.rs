//! A driver whose steps are arithmetic, with the real checker and the real machine.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use hive_plan::{
    Attempt, AttemptRequest, Binding, Bindings, Checker, Event, FailureKind, Input, Machine, Mode,
    Plan, PlanStatus, Role, StepCandidate, StepOutput,
};
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Fault {
    Crash,
    /// Its own check sees this.
    WrongValue,
    WrongShape,
    /// Only a vigilant step below sees this.
    Pollution,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Step {
    /// Positions of earlier steps.
    pub(crate) parents: Vec<usize>,
    pub(crate) is_effectful: bool,
    pub(crate) is_vigilant: bool,
    /// For each substitute, whether it is sound. The others each give a wrong sum that passes.
    pub(crate) substitutes: Vec<bool>,
    /// With whether it lasts.
    pub(crate) fault: Option<(Fault, bool)>,
}

pub(crate) struct Run {
    pub(crate) status: PlanStatus,
    pub(crate) events: Vec<Event>,
    /// These three are by position in the steps given, whatever the plan's order and names.
    pub(crate) launches: Vec<usize>,
    pub(crate) outputs: BTreeMap<usize, Value>,
    pub(crate) blamed: BTreeSet<usize>,
}

/// `seed` decides the nodes' order and names, who finishes first and, with `kills`, when the run dies.
pub(crate) fn simulate(steps: &[Step], seed: u64, kills: bool) -> Run {
    let mut state = seed;
    let mut random = |below: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        usize::try_from(state >> 33).unwrap() % below
    };
    let mut listed: Vec<usize> = (0..steps.len()).collect();
    (1..listed.len()).for_each(|it| listed.swap(it, random(it + 1)));
    let names: Vec<String> = (0..steps.len()).map(|it| format!("n{}-{it}", random(1000))).collect();
    let (plan, bindings) = build(steps, &listed, &names);
    let begin = || Input::Begin {
        bindings: Arc::clone(&bindings),
        streaks: bindings.ladder_keys(&plan).zip((0..5).cycle()).filter(|_| kills).collect(),
        approved: vec![],
    };

    // A workflow has only the outline, and must order the same.
    let outline = Arc::new(plan.outline().unwrap());
    let mut twin = Machine::new(Arc::clone(&outline));
    let (mut machine, mut input) = (Machine::new(Arc::clone(&plan)), begin());
    let (mut orders, mut events, mut launches) = (Vec::new(), Vec::new(), vec![0; steps.len()]);
    // Each step may be repaired 8 times, and each repair may run every step.
    for _ in 0..100 + 20 * steps.len() * steps.len() {
        let outlined = twin.handle(input.clone().outlined(&plan, &outline)).unwrap();
        let decisions = machine.handle(input).unwrap();
        assert_eq!(outlined.orders, decisions.orders);
        events.extend(decisions.events);
        orders.extend(decisions.orders);
        if orders.is_empty() {
            break;
        }
        let order: AttemptRequest = orders.swap_remove(random(orders.len()));
        let position = listed[order.step];
        let attempt = attempt(&plan, &order, &steps[position], &mut launches[position]);
        input = Input::Attempted { step: order.step, attempt };
        if kills && random(6) == 0 {
            orders.clear();
            input = begin();
        }
    }
    let positions: HashMap<&String, usize> = names.iter().zip(0..).collect();
    let blamed = events.iter().filter(|it| matches!(it, Event::Blamed { .. }));
    Run {
        status: machine.status().unwrap(),
        blamed: blamed.map(|it| positions[&it.node().unwrap().to_owned()]).collect(),
        outputs: machine
            .accepted()
            .map(|(step, it)| (listed[step], it.value.parse().unwrap()))
            .collect(),
        events,
        launches,
    }
}

/// What a step without a fault gives for these inputs.
pub(crate) fn honest<'a>(inputs: impl Iterator<Item = &'a Value>) -> Value {
    let (sum, dirt) = inputs.fold((1, 0), |(sum, dirt), it| {
        ((sum + it["sum"].as_u64().unwrap_or(7)) % 9973, dirt.max(it["dirt"].as_u64().unwrap_or(0)))
    });
    json!({ "sum": sum, "dirt": dirt })
}

fn build(steps: &[Step], listed: &[usize], names: &[String]) -> (Arc<Plan>, Arc<Bindings>) {
    let node = |position: &usize| {
        let step = &steps[*position];
        let inputs: Vec<String> =
            step.parents.iter().map(|it| format!("${}", names[*it])).collect();
        let mut checks = vec![
            json!({ "check": "has_keys", "keys": ["sum"] }),
            json!({ "subject": "sum", "check": "in_range", "high": 9999 }),
        ];
        checks.extend(
            step.is_vigilant.then(|| json!({ "subject": "dirt", "check": "in_range", "high": 0 })),
        );
        json!({ "id": names[*position], "intent": "add", "params": { "inputs": inputs }, "checks": checks })
    };
    let plan =
        Plan::from_value(json!({ "nodes": listed.iter().map(node).collect::<Value>() })).unwrap();
    let binding = |position: &usize| {
        let step = &steps[*position];
        let candidate = |role| {
            let digest = format!("{position} {role:?}");
            let mut candidate = StepCandidate::new(role);
            (candidate.digest, candidate.repeatable) = (digest, !step.is_effectful);
            candidate
        };
        let substitute = |(number, is_sound): (usize, &bool)| {
            let mut candidate = candidate(Role::Substitute);
            candidate.digest = format!("{position} {number}");
            candidate.version = (!is_sound).then(|| number.to_string());
            Arc::new(candidate)
        };
        let others = step.substitutes.iter().filter(|_| !step.is_effectful);
        Binding::new(candidate(Role::Own), others.enumerate().map(substitute).collect())
    };
    let mut bindings = Bindings::default();
    bindings.distinct = listed.iter().map(binding).collect();
    bindings.steps = (0..steps.len()).collect();
    (Arc::new(plan), Arc::new(bindings))
}

fn attempt(plan: &Plan, order: &AttemptRequest, step: &Step, launches: &mut usize) -> Attempt {
    let inputs: HashMap<usize, Value> =
        order.inputs.iter().map(|(step, it)| (*step, it.value.parse().unwrap())).collect();
    let mut checker = Checker::new(plan, order);
    let params = checker.resolve(|it| &inputs[&it]).unwrap();
    let params = checker.before(params, None);
    let mut raw = honest(params["inputs"].as_array().unwrap().iter());
    match &order.mode {
        Mode::Rehearse => return checker.attempt,
        Mode::Readapt(earlier) => raw = earlier.raw.parse().unwrap(),
        Mode::Run => {
            (*launches, checker.attempt.launched) = (*launches + 1, true);
            let is_on = |(_, lasts): &(Fault, bool)| {
                order.step_config.candidate.role == Role::Own && (*lasts || *launches == 1)
            };
            match step.fault.filter(is_on).map(|it| it.0) {
                Some(Fault::Crash) => {
                    checker.fail(FailureKind::Crash, "boom");
                    return checker.attempt;
                }
                Some(Fault::WrongValue) => raw["sum"] = 10_000.into(),
                Some(Fault::WrongShape) => raw = json!({ "result": raw }),
                Some(Fault::Pollution) => raw["dirt"] = 1.into(),
                None => {}
            }
            if let Some(number) = &order.step_config.candidate.version {
                raw["sum"] = (9_990 + number.parse::<u64>().unwrap()).into();
            }
        }
    }
    let value = checker.after(raw.clone(), None).to_string();
    checker.attempt.step_output = Some(StepOutput { value, raw: raw.to_string(), layer: None });
    checker.attempt
}
