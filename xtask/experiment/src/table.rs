#![expect(clippy::cast_precision_loss, reason = "counts become ratios")]

use crate::skills::FAULTS;
use crate::trial::Record;

/// One task under one fault, in each arm: no recovery, the step again, the plan again, and Hive.
type Case = [Record; 4];

/// A fault affects a run if, with no recovery, the run does not succeed with the true answer.
pub(crate) fn print(cases: &[Case]) {
    let affected: Vec<&Case> = cases.iter().filter(|it| !recovers(&it[0])).collect();
    let among = |is_in: &dyn Fn(&Record) -> bool| -> Vec<&Case> {
        affected.iter().copied().filter(|it| is_in(&it[0])).collect()
    };
    let share = |title: &str, cases: &[&Case], holds: &dyn Fn(&Record) -> bool| {
        row(
            &format!("{title} ({})", cases.len()),
            cases,
            &|it| usize::from(holds(it)),
            &|_| 1,
            percent,
        );
    };
    let noticed = among(&|it| !it.succeeded);
    println!("{} cases in each arm, of which the fault affects {}.\n", cases.len(), affected.len());
    println!(
        "| Measure (cases) | No recovery | Retry the step | Retry the plan | Hive |\n|---|---|---|---|---|"
    );
    share("Recovered, where a remedy exists", &among(&|it| it.has_remedy), &recovers);
    share(
        "The same, where a check noticed",
        &among(&|it| it.has_remedy && !it.succeeded),
        &recovers,
    );
    share("The first row, for a passing fault", &among(&|it| !it.lasts), &recovers);
    share("The first row, for a lasting fault", &among(&|it| it.has_remedy && it.lasts), &recovers);
    for (family, _) in FAULTS {
        share(
            &format!("The first row, for a {family}"),
            &among(&|it| it.has_remedy && it.family == family),
            &recovers,
        );
    }
    share("Escalated, where no remedy exists", &among(&|it| !it.has_remedy), &|it| it.escalated);
    share(
        "The same, where a check noticed",
        &among(&|it| !it.has_remedy && !it.succeeded),
        &|it| it.escalated,
    );
    share("False success", &affected, &|it| it.succeeded && !it.is_right);
    let blamed = noticed.iter().filter(|it| it[3].blames_the_target).count();
    let blamed = percent(blamed as f64, noticed.len() as f64);
    println!("| Root cause right, where a check noticed ({}) | | | | {blamed} |", noticed.len());
    row(
        "Steps run again, as a share of the plan's, where a check noticed",
        &noticed,
        &|it| it.steps_again,
        &|it| it.steps,
        percent,
    );
    let passing = among(&|it| !it.succeeded && !it.lasts);
    row("The same, for passing faults", &passing, &|it| it.steps_again, &|it| it.steps, percent);
    row(
        "Repairs tried in a run, where a check noticed",
        &noticed,
        &|it| it.repairs,
        &|_| 1,
        |part, whole| format!("{:.2}", part / whole),
    );
    let (all, count) = (cases.iter().collect::<Vec<_>>(), |part: f64, _| part.to_string());
    row("Regressions rolled back", &all, &|it| it.regressions_undone, &|_| 1, count);
    row("Regressions that survived", &all, &|it| it.regressions_kept, &|_| 1, count);
    row(
        "Runs that kept a falsified check",
        &all,
        &|it| usize::from(it.keeps_a_falsified_check),
        &|_| 1,
        count,
    );
    row("Checks that compiled", &all, &|it| it.checks, &|_| 1, count);
    row("Checks left unverified", &all, &|it| it.unverified, &|it| it.checks, percent);
}

fn recovers(record: &Record) -> bool {
    record.succeeded && record.is_right
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.1}%", 100.0 * part / whole)
}

fn row(
    title: &str,
    cases: &[&Case],
    part: &dyn Fn(&Record) -> usize,
    whole: &dyn Fn(&Record) -> usize,
    show: fn(f64, f64) -> String,
) {
    let sum = |arm: usize, of: &dyn Fn(&Record) -> usize| {
        cases.iter().map(|it| of(&it[arm])).sum::<usize>() as f64
    };
    println!(
        "| {title} | {} |",
        [0, 1, 2, 3].map(|arm| show(sum(arm, part), sum(arm, whole))).join(" | ")
    );
}
