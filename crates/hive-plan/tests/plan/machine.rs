use std::collections::{BTreeSet, HashSet};

use hive_plan::{Event, PlanStatus};
use proptest::prelude::*;

use crate::simulation::{Fault, Step, honest, simulate};

fn fault() -> impl Strategy<Value = (Fault, bool)> {
    let kinds = [Fault::Crash, Fault::WrongValue, Fault::WrongShape, Fault::Pollution];
    (prop::sample::select(kinds.to_vec()), any::<bool>())
}

fn graph(faulty: f64, effectful: f64) -> impl Strategy<Value = Vec<Step>> {
    // A wrong substitute with no sound one beside it cannot be found out.
    let substitutes =
        vec![vec![], vec![true], vec![true, true], vec![false, true], vec![false, true, true]];
    let flags = (prop::bool::weighted(effectful), any::<bool>(), prop::sample::select(substitutes));
    let step =
        (prop::collection::vec(0..100_usize, 0..3), flags, fault(), prop::bool::weighted(faulty));
    prop::collection::vec(step, 1..12).prop_map(|steps| {
        let steps = steps.into_iter().enumerate();
        steps
            .map(
                |(
                    position,
                    (parents, (is_effectful, is_vigilant, substitutes), fault, is_faulty),
                )| Step {
                    parents: parents
                        .into_iter()
                        .filter_map(|it| it.checked_rem(position))
                        .collect(),
                    is_effectful,
                    is_vigilant,
                    substitutes,
                    fault: is_faulty.then_some(fault),
                },
            )
            .collect()
    })
}

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn repair_ends_and_no_effect_happens_twice(steps in graph(0.3, 0.25), seed: u64, kills: bool) {
        let run = simulate(&steps, seed, kills);
        let has_escalation = run.events.iter().any(|it| matches!(it, Event::Escalated { .. }));
        prop_assert_eq!(run.status, if has_escalation { PlanStatus::Escalated } else { PlanStatus::Succeeded });
        prop_assert_eq!(run.status == PlanStatus::Succeeded, run.outputs.len() == steps.len());
        for (step, launches) in steps.iter().zip(&run.launches).filter(|it| it.0.is_effectful) {
            prop_assert!(*launches <= 1);
            prop_assert!(*launches == 0 || step.parents.iter().all(|it| run.outputs.contains_key(it)));
        }
    }

    #[test]
    fn what_is_accepted_passed_its_checks_and_follows_from_what_is_accepted_above(
        steps in graph(0.3, 0.15), seed: u64, kills: bool,
    ) {
        let run = simulate(&steps, seed, kills);
        let mut failed = HashSet::new();
        for event in &run.events {
            match event {
                Event::Judged { node, attempt, evidence: Some(_), .. } => drop(failed.insert((node, attempt))),
                Event::Accepted { node, attempt, .. } => prop_assert!(!failed.contains(&(node, attempt))),
                _ => {}
            }
        }
        for (position, output) in &run.outputs {
            let step = &steps[*position];
            let expected = honest(step.parents.iter().map(|it| &run.outputs[it]));
            prop_assert_eq!(&output["sum"], &expected["sum"]);
            prop_assert!(output["dirt"] == expected["dirt"] || step.fault.is_some_and(|it| it.0 == Fault::Pollution));
            prop_assert!(!step.is_vigilant || output["dirt"] == 0);
        }
    }

    #[test]
    fn blame_depends_on_no_name_and_no_order(steps in graph(0.25, 0.0), seeds: [u64; 2]) {
        let [one, other] = seeds.map(|seed| simulate(&steps, seed, false));
        // The repair of a polluted step runs those below again, which may end a passing fault unblamed.
        let mut polluted = BTreeSet::new();
        let mut passing = BTreeSet::new();
        for (position, step) in steps.iter().enumerate() {
            let is_below = step.parents.iter().any(|it| polluted.contains(it));
            if is_below || matches!(step.fault, Some((Fault::Pollution, _))) {
                polluted.insert(position);
            }
            if is_below && matches!(step.fault, Some((_, false))) {
                passing.insert(position);
            }
        }
        prop_assert_eq!((one.status, &one.blamed - &passing), (other.status, &other.blamed - &passing));
    }

    #[test]
    fn a_lone_fault_is_found_and_only_its_cone_runs_again(
        mut steps in graph(0.0, 0.0), at: prop::sample::Index, (kind, lasts) in fault(), seed: u64,
    ) {
        let at = at.index(steps.len());
        (steps[at].fault, steps[at].substitutes) = (Some((kind, lasts)), vec![false, true, true]);
        let run = simulate(&steps, seed, false);
        let mut cone = BTreeSet::from([at]);
        for (position, step) in steps.iter().enumerate() {
            cone.extend(step.parents.iter().any(|it| cone.contains(it)).then_some(position));
        }
        let is_seen = kind != Fault::Pollution || cone.iter().any(|it| steps[*it].is_vigilant);
        prop_assert_eq!(run.status, PlanStatus::Succeeded);
        prop_assert_eq!(run.blamed, is_seen.then_some(at).into_iter().collect());
        if kind != Fault::Pollution && !lasts {
            prop_assert!((0..steps.len()).all(|it| cone.contains(&it) || run.launches[it] == 1));
        }
    }

    #[test]
    fn a_lasting_wrong_answer_with_one_substitute_is_blamed_and_escalates(
        mut steps in graph(0.0, 0.0), at: prop::sample::Index, is_hidden: bool, seed: u64,
    ) {
        let at = at.index(steps.len());
        let kind = if is_hidden { Fault::Pollution } else { Fault::WrongValue };
        (steps[at].fault, steps[at].substitutes) = (Some((kind, true)), vec![true]);
        steps.push(Step { parents: vec![at], is_vigilant: true, ..Step::default() });
        let run = simulate(&steps, seed, false);
        prop_assert_eq!(run.status, PlanStatus::Escalated);
        prop_assert!(run.blamed.contains(&at));
    }
}

#[test]
fn a_vast_plan_takes_work_in_proportion_and_little_stack() {
    const SIZE: usize = 10_000;
    let step = |parents, fault| Step { parents, fault, ..Step::default() };
    let chain =
        |fault| (0..SIZE).map(move |it| step(it.checked_sub(1).into_iter().collect(), fault));
    let mut late: Vec<Step> = chain(None).collect();
    (late[0].fault, late[SIZE - 1].is_vigilant) = (Some((Fault::Pollution, false)), true);
    let fan =
        (0..SIZE).map(move |it| step(if it + 1 < SIZE { vec![] } else { (0..it).collect() }, None));
    let shaky = chain(Some((Fault::Crash, false))).collect();
    let work = move || {
        [late, fan.collect(), shaky].map(|steps| {
            let run = simulate(&steps, 1, false);
            (run.status, run.launches.iter().sum::<usize>())
        })
    };
    let found =
        std::thread::Builder::new().stack_size(256 * 1024).spawn(work).unwrap().join().unwrap();
    assert_eq!(found, [2 * SIZE + 1, SIZE, 2 * SIZE].map(|it| (PlanStatus::Succeeded, it)));
}

#[test]
fn a_long_chain_of_repairs_runs_each_step_a_few_times() {
    const SIZE: usize = 100;
    for fault in [Fault::Crash, Fault::WrongValue, Fault::WrongShape] {
        let faulty = |parents| Step {
            parents,
            fault: Some((fault, true)),
            substitutes: vec![true, true],
            ..Step::default()
        };
        let chain = (0..SIZE).map(|step| faulty(step.checked_sub(1).into_iter().collect()));
        // Each faulty step feeds one link of a sound chain.
        let comb = (0..SIZE).map(|step| match step % 2 {
            0 => faulty(Vec::new()),
            _ => Step { parents: (step.saturating_sub(2)..step).collect(), ..Step::default() },
        });
        for steps in [chain.collect::<Vec<_>>(), comb.collect()] {
            let run = simulate(&steps, 1, false);
            let launches: usize = run.launches.iter().sum();
            assert!(
                run.status == PlanStatus::Succeeded && launches <= 8 * SIZE,
                "{fault:?}: {launches}"
            );
        }
    }
}
