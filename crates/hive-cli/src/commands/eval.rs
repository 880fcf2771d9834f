use hive_facade::Result;
use hive_facade::routing::{Case, Confusion, Metrics, Routed};
use hive_facade::text::{one_line, shorten};
use serde_json::json;

use crate::args::{Common, Eval, Thresholds};
use crate::console::{self, Verdict};
use crate::setup::Setup;

const WHY: &str = "`hive search QUERY --explain --skill NAME` shows why.";

pub(super) async fn eval(common: &Common, args: &Eval) -> Result<Verdict> {
    // A skill keeps its trigger tests in its own folder, or in `evals` there.
    let file = std::path::absolute(&args.file).unwrap_or_default();
    let holder = file.ancestors().skip(1).take(2).find(|folder| folder.join("SKILL.md").is_file());
    let holder = holder.map(|folder| folder.to_string_lossy().into_owned());
    let (setup, skill) = match args.skill.as_ref().or(holder.as_ref()) {
        Some(skill) => Setup::for_skill(common, skill).map(|(setup, name)| (setup, Some(name)))?,
        None => (Setup::new(common)?, None),
    };
    let cases = Case::read_for(&args.file, skill.as_deref())?;
    let hive = setup.model(&args.model)?.embedder(&args.embedder)?.build_and_warn().await?;
    if let Some(skill) = &skill {
        // Nothing would trigger it, and so every `false` would pass.
        hive.skill(skill).await?;
    }
    let evaluation = match args.model.model {
        Some(_) => hive.evaluate_with_model(cases).await?,
        None => hive.evaluate(cases).await?,
    };
    let failures = failures(&evaluation.metrics, &args.thresholds);
    if common.json {
        let mut document = json!(evaluation);
        document["failures"] = json!(failures);
        console::json(&document);
    } else {
        report(&evaluation.metrics);
        match skill {
            Some(_) => name_mistakes(&evaluation.cases),
            None => name_confusions(&evaluation.confusions),
        }
    }
    for failure in &failures {
        console::note(format_args!("failed: {failure}"));
    }
    Ok(failures.is_empty().into())
}

fn failures(metrics: &Metrics, asked: &Thresholds) -> Vec<String> {
    let (at_least, at_most) = (1.0, -1.0);
    let checks = [
        ("--min-hit", asked.min_hit, at_least, metrics.hit_at_1),
        ("--min-recall", asked.min_recall, at_least, metrics.recall_at_5),
        ("--min-mrr", asked.min_mrr, at_least, metrics.mrr),
        (
            "--min-activated",
            asked.min_activated,
            at_least,
            metrics.right_activated_with_model.or(metrics.right_activated),
        ),
        (
            "--max-false",
            asked.max_false,
            at_most,
            metrics.false_activations_with_model.or(metrics.false_activations),
        ),
    ];
    let check = |(flag, bound, side, measured): (&str, Option<f64>, f64, Option<f64>)| {
        let Some(measured) = measured else {
            return bound.map(|_| format!("{flag} is set, but no case measures it"));
        };
        // A figure that equals its bound passes, however the two were rounded.
        let bound = bound.filter(|bound| side * (measured - bound) < -1e-9)?;
        Some(format!("{flag} is {bound}, and the figure is {measured:.4}"))
    };
    checks.into_iter().filter_map(check).collect()
}

fn report(metrics: &Metrics) {
    let percent = |share: Option<f64>| share.map(|it| format!("{:.1}%", 100.0 * it));
    let number = |value: Option<f64>, digits: usize| value.map(|it| format!("{it:.digits$}"));
    let rows = [
        ("Cases that need a skill", Some(metrics.with_skill.to_string())),
        ("  Hit@1", percent(metrics.hit_at_1)),
        ("  Recall@5", percent(metrics.recall_at_5)),
        ("  MRR", number(metrics.mrr, 3)),
        ("  Right skill activated", percent(metrics.right_activated)),
        ("    with the model", percent(metrics.right_activated_with_model)),
        ("  Activated or listed", percent(metrics.right_offered)),
        ("  Mean activations", number(metrics.mean_activations, 2)),
        ("Cases that need none", Some(metrics.without_skill.to_string())),
        ("  False activations", percent(metrics.false_activations)),
        ("    with the model", percent(metrics.false_activations_with_model)),
        ("Mean prompt tokens", number(metrics.mean_prompt_tokens, 0)),
    ];
    for (label, value) in rows {
        value.inspect(|value| console::line(format_args!("{label:24}{value:>7}")));
    }
}

/// An author's own cases are few, so each that goes wrong gets a line.
fn name_mistakes(cases: &[Routed]) {
    let mistakes: Vec<_> = cases.iter().filter(|routed| !routed.is_as_expected()).collect();
    if mistakes.is_empty() {
        return;
    }
    console::line("");
    for Routed { case, listed, .. } in mistakes {
        let is_listed = listed.iter().any(|name| case.expect.iter().any(|it| it == name.as_str()));
        let what = match (case.expect.is_empty(), is_listed) {
            (true, _) => "triggered",
            (_, true) => "only listed",
            _ => "missed",
        };
        console::line(format_args!("{what:>11}  {}", one_line(&shorten(&case.query, 100))));
    }
    console::note(WHY);
}

fn name_confusions(confusions: &[Confusion]) {
    if confusions.is_empty() {
        return;
    }
    console::line("\nWorst confusions");
    for Confusion { expected, got, count, example, .. } in confusions {
        let (expected, got) =
            (expected.as_deref(), got.as_ref().map(hive_facade::skills::SkillName::as_str));
        let [expected, got] = [expected, got].map(|name| name.unwrap_or("no skill"));
        let example = one_line(&shorten(example, 80));
        console::line(format_args!("{count:4}× wanted {expected}, got {got}\n      {example}"));
    }
    console::note(WHY);
}
