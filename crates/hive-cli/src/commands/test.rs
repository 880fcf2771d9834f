use std::fs;
use std::path::{Path, PathBuf};

use hive_evals::{Arm, Benchmark, Eval, Step, Suite, Tester, Trial};
use hive_facade::text::{one_line, shorten};
use hive_facade::{Error, ErrorKind, Result};
use serde_json::json;

use crate::args::{Common, ModelFlags, Test};
use crate::console::{self, Verdict};
use crate::setup::Setup;

pub(super) async fn test(common: &Common, args: &Test) -> Result<Verdict> {
    if args.scripts.workdir.is_some() || !args.scripts.files.is_empty() {
        let message = "each run has a new work folder, with only the `files` of its eval";
        return Err(Error::new(ErrorKind::InvalidInput, message)
            .with_hint("leave out --workdir and --file"));
    }
    let (setup, name) = Setup::for_skill(common, &args.skill)?;
    let skill = setup.clone().build().await?.skill(&name).await?;
    let skill_folder = skill.skill().folder();
    let suite = read_suite(args, skill_folder)?;

    let hive = setup.clone().model(&args.model)?.scripts(&args.scripts).build_with_model().await?;
    let worker = args.model.model.as_deref().unwrap_or("default");
    let mut tester =
        Tester::new(&hive, &name).await?.runs(args.runs.into()).baseline(!args.no_baseline);
    tester = tester.model_names(worker, args.grader.as_deref().unwrap_or(worker));
    if let Some(grader) = &args.grader {
        // The flags are for one provider: its other models must not go elsewhere, nor another's key here.
        let provider = |name| setup.config.model(name).map(|spec| spec.provider().to_owned());
        let mut flags = ModelFlags { model: Some(grader.clone()), ..ModelFlags::default() };
        if provider(grader)? == provider(worker)? {
            (flags.base_url, flags.api) = (args.model.base_url.clone(), args.model.api);
        }
        tester = tester.grader(&setup.model(&flags)?.build().await?);
    }

    let workspace = args.output.clone().unwrap_or_else(|| workspace_of(&name, skill_folder));
    let folder = new_iteration(&workspace)?;
    let benchmark = tester.run(&suite, &folder, show).await;
    hive.close().await;
    let benchmark = benchmark?;

    let failure = failure(&benchmark, args.min_pass);
    let mut document = benchmark.to_json();
    document["folder"] = json!(folder.to_string_lossy());
    document["failures"] = json!(failure.as_slice());
    console::print(common.json, &document, || summary(&benchmark, &folder));
    failure.as_ref().inspect(|failure| console::note(format_args!("failed: {failure}")));
    Ok(failure.is_none().into())
}

fn read_suite(args: &Test, skill_folder: &Path) -> Result<Suite> {
    let mut suite =
        Suite::read(args.evals.clone().unwrap_or_else(|| skill_folder.join("evals/evals.json")))?;
    let is_named = |eval: &Eval, name: &str| {
        eval.label == name || eval.id.to_string().trim_matches('"') == name
    };
    for name in &args.only {
        if !suite.evals.iter().any(|eval| is_named(eval, name)) {
            return Err(Error::unknown("eval", name, suite.evals.iter().map(|eval| &*eval.label)));
        }
    }
    suite
        .evals
        .retain(|eval| args.only.is_empty() || args.only.iter().any(|name| is_named(eval, name)));
    Ok(suite)
}

/// In the current folder, unless that would make the results a part of the skill.
fn workspace_of(name: &str, skill_folder: &Path) -> PathBuf {
    let name = format!("{}-workspace", name.replace(|c: char| !c.is_alphanumeric(), "-"));
    let (here, skill) = (Path::new(".").canonicalize(), skill_folder.canonicalize());
    match (here, skill) {
        (Ok(here), Ok(skill)) if here.starts_with(&skill) => skill.with_file_name(name),
        _ => name.into(),
    }
}

fn new_iteration(workspace: &Path) -> Result<PathBuf> {
    let failed = |cause| Error::io("write in", workspace, &cause);
    fs::create_dir_all(workspace).map_err(failed)?;
    let numbers = fs::read_dir(workspace).map_err(failed)?.flatten().filter_map(|entry| {
        entry.file_name().to_str()?.strip_prefix("iteration-")?.parse::<u32>().ok()
    });
    let folder = workspace
        .join(format!("iteration-{}", numbers.max().map_or(1, |last| u64::from(last) + 1)));
    fs::create_dir(&folder).map_err(failed)?;
    Ok(folder)
}

fn show(step: Step<'_>) {
    match step {
        Step::Started { eval, arm, number, total } => {
            console::note(format_args!("[{number}/{total}] eval {}, {}", eval.label, words(arm)));
        }
        Step::Graded(trial) => {
            trial.error.as_ref().inspect(|error| console::note(format_args!("warning: {error}")));
            console::note(format_args!(
                "{} of {} assertions hold",
                trial.passed(),
                trial.grades.len()
            ));
        }
        _ => {}
    }
}

fn words(arm: Arm) -> &'static str {
    if arm == Arm::WithSkill { "with the skill" } else { "without the skill" }
}

fn summary(benchmark: &Benchmark, folder: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    for trial @ Trial { eval, arm, grades, tokens, .. } in &benchmark.trials {
        let (passed, total, seconds) = (trial.passed(), grades.len(), trial.time.as_secs_f64());
        lines.push(format!(
            "eval {}, {}: {passed} of {total}, {seconds:.1} s, {tokens} tokens",
            eval.label,
            words(*arm)
        ));
        for grade in grades.iter().filter(|grade| !grade.passed && *arm == Arm::WithSkill) {
            lines.push(format!(
                "  failed: {} ({})",
                one_line(&shorten(&grade.text, 120)),
                grade.graded_by.mark()
            ));
            lines.push(format!("          {}", one_line(&shorten(&grade.evidence, 200))));
        }
    }
    lines.push(String::new());
    for arm in [Arm::WithSkill, Arm::WithoutSkill] {
        let rate = benchmark.pass_rate(arm);
        lines.extend(rate.map(|rate| format!("Pass rate {}: {:.0}%", words(arm), 100.0 * rate)));
    }
    lines.extend(benchmark.caveat());
    lines.push(format!("Report: {}", folder.join("report.html").display()));
    lines
}

fn failure(benchmark: &Benchmark, min_pass: f64) -> Option<String> {
    if let Some(trial) = benchmark.of(Arm::WithSkill).find(|trial| trial.error.is_some()) {
        return Some(format!("eval {}: {}", trial.eval.label, trial.error.as_ref()?));
    }
    if let Some(Trial { eval, .. }) =
        benchmark.of(Arm::WithSkill).find(|trial| trial.grades.is_empty())
    {
        return Some(format!(
            "eval {} has no `assertions` or `expected_output`, so nothing was graded",
            eval.label
        ));
    }
    let rate = benchmark.pass_rate(Arm::WithSkill)?;
    (rate < min_pass - 1e-9)
        .then(|| format!("--min-pass is {min_pass}, and the figure is {rate:.4}"))
}
