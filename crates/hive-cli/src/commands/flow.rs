use std::path::{Path, PathBuf};

use hive_facade::plans::{
    Plan, PlanEvent, PlanHealth, PlanReport, PlanRequest, PlanStatus, Plans, plan_schema,
};
use hive_facade::text::{one_line, shorten};
use hive_facade::{Error, ErrorKind, Event, Hive, Result};
use serde_json::json;

use super::run::{name_files, request};
use crate::args::{ClusterFlags, Common, Engine, Flow, ReportFormat};
use crate::console::{self, Verdict, print};
use crate::files;
use crate::setup::Setup;

pub(super) async fn flow(
    common: &Common,
    command: &Flow,
    cluster: &ClusterFlags,
) -> Result<Verdict> {
    let mut setup = Setup::new(common)?;
    let uses_runs =
        !matches!(command, Flow::Run { dry_run: true, .. } | Flow::Plan { .. } | Flow::Schema);
    if uses_runs && cluster.address(&setup.config).is_some() {
        let connect = async {
            let store = cluster.store.open(&setup.config).await?;
            crate::cluster::submit_to(setup.clone(), cluster, store).await
        };
        let only_reads =
            !matches!(command, Flow::Run { .. } | Flow::Resume { .. } | Flow::Cancel { .. });
        match connect.await {
            Err(error) if only_reads && error.kind() == ErrorKind::Unavailable => {
                console::note(format_args!(
                    "warning: runs on workers are shown as last seen: {}",
                    error.message()
                ));
            }
            connected => setup = connected?,
        }
    }
    let hive = match command {
        Flow::Run { engine, .. } | Flow::Plan { engine, .. } | Flow::Resume { engine, .. } => {
            setup.engine(engine)?.listen(show_progress).build_and_warn().await?
        }
        _ => setup.lazy().build().await?,
    };
    let verdict = carry_out(&hive, command, common.json).await;
    hive.close().await;
    verdict
}

async fn carry_out(hive: &Hive, command: &Flow, json: bool) -> Result<Verdict> {
    let plans = hive.plans();
    match command {
        Flow::Run { plan, dry_run, engine: Engine { scripts, .. } } => {
            let mut request = PlanRequest::new(Plan::read(plan)?);
            for file in &scripts.files {
                request = request.file(file);
            }
            if let Some(workdir) = &scripts.workdir {
                request = request.workdir(workdir);
            }
            if !dry_run {
                return Ok(conclude(&follow(&plans, plans.run(request)).await?, json));
            }
            let warnings = plans.check_request(request).await?;
            warnings.iter().map(|it| format!("warning: {it}")).for_each(console::note);
            print(json, &json!({ "warnings": warnings }), || vec!["The plan can run.".into()]);
        }
        Flow::Resume { id, approve, engine: Engine { scripts, .. } } => {
            let folder = plans.report(id).await?.run.folder;
            let is_elsewhere = |it: &PathBuf| !it.canonicalize().is_ok_and(|it| it == folder);
            if !scripts.files.is_empty() || scripts.workdir.as_ref().is_some_and(is_elsewhere) {
                return Err(Error::new(ErrorKind::InvalidInput, "a run keeps its work folder")
                    .with_hint(format!("change its files in {}", folder.display())));
            }
            let approved: Vec<&str> = approve.iter().map(String::as_str).collect();
            return Ok(conclude(&follow(&plans, plans.resume(id, &approved)).await?, json));
        }
        Flow::Plan { output: Some(output), force: false, .. } if output.exists() => {
            let message = format!("{} exists, and may hold your edits", output.display());
            return Err(
                Error::new(ErrorKind::InvalidInput, message).with_hint("replace it with --force")
            );
        }
        Flow::Plan { message, named, output, engine: Engine { scripts, .. }, .. } => {
            let draft = plans.write(request(message, named, &scripts.files, scripts)).await?;
            for it in &draft.dropped {
                console::note(format_args!(
                    "warning: dropped a check of `{}`: {}",
                    it.node, it.reason
                ));
            }
            save(output.as_deref(), &format!("{:#}\n", draft.plan.as_value()))?;
            if json || output.is_none() {
                console::json(draft.plan.as_value());
            }
        }
        Flow::Cancel { id } => {
            if !plans.cancel(id).await? {
                return Err(Error::new(
                    ErrorKind::InvalidInput,
                    format!("the run `{id}` is not running on Temporal"),
                )
                .with_hint("it has ended, or is on this machine, where it ends with its process"));
            }
            print(json, &json!({ "id": id, "cancelled": true }), || {
                vec![format!("the run {id} is stopping, and will then be listed as interrupted")]
            });
        }
        Flow::List { top } => {
            let runs = plans.list(*top).await?;
            let line = |it: &hive_facade::plans::PlanRun| {
                format!(
                    "{}  {:11}  {}  {}",
                    it.id,
                    it.status,
                    it.started,
                    one_line(it.name.as_deref().unwrap_or_default())
                )
            };
            print(json, &json!({ "runs": runs }), || runs.iter().map(line).collect());
        }
        Flow::Report { id, format, output } => {
            let report = plans.report(id).await?;
            let names_a_page = output
                .as_deref()
                .and_then(Path::extension)
                .is_some_and(|it| it == "html" || it == "htm");
            let is_html = format.map_or(names_a_page, |it| it == ReportFormat::Html);
            let text = if is_html { report.to_html() } else { report.to_markdown() };
            save(output.as_deref(), &text)?;
            print(json, &report, || output.is_none().then_some(text).into_iter().collect());
        }
        Flow::Events { id, after } => {
            let events = plans.events(id, *after).await?;
            let line =
                |it: &PlanEvent| format!("{:>4}  {}  {}", it.sequence, it.time, describe(it));
            print(json, &json!({ "events": events }), || events.iter().map(line).collect());
        }
        Flow::Health => {
            let health = plans.health().await?;
            print(json, &health, || health_lines(&health));
        }
        Flow::Schema => console::text_part(&format!("{:#}\n", plan_schema())),
    }
    Ok(Verdict::Success)
}

/// Ctrl-C drops this, which a cluster does not notice.
async fn follow<T>(plans: &Plans, run: impl Future<Output = T>) -> T {
    struct Hint;
    impl Drop for Hint {
        fn drop(&mut self) {
            console::note(
                "hint: the run goes on; with its ID from `hive flow list`, `hive flow resume ID` follows it, and `hive flow cancel ID` stops it",
            );
        }
    }
    let hint = plans.are_on_cluster().then(|| Hint);
    let ended = run.await;
    std::mem::forget(hint);
    ended
}

fn save(file: Option<&Path>, text: &str) -> Result<()> {
    let Some(file) = file else { return Ok(()) };
    files::write(file, text.as_bytes()).map(|()| name_files(&[file.to_owned()]))
}

fn show_progress(event: &Event) {
    let Event::Plan(event) = event else { return };
    let is_news = match event.kind.as_str() {
        "judged" => !event.detail["evidence"].is_null(),
        "ended" => event.detail["adapted"] != json!([]),
        _ => true,
    };
    match &event.node {
        _ if !is_news => {}
        // Evidence is a step's data, which a log must not hold.
        node if !console::shows_content() => {
            console::note(format_args!("{} {}", node.as_deref().unwrap_or(&event.run), event.kind));
        }
        _ => console::note(shorten(&describe(event), 300)),
    }
}

fn describe(event: &PlanEvent) -> String {
    let subject = event.node.clone().unwrap_or_else(|| format!("run {}", event.run));
    format!("{subject}: {}", one_line(&event.text))
}

fn conclude(report: &PlanReport, json: bool) -> Verdict {
    let id = &report.run.id;
    print(json, report, || {
        let outputs = report
            .outputs
            .iter()
            .map(|(node, it)| format!("{node}: {}", shorten(&it.to_string(), 500)));
        let causes = report.root_causes.iter().map(|it| {
            format!(
                "root cause: {}, by `{}` at {}: {}",
                it.node,
                it.check,
                it.detected_at,
                one_line(&it.evidence)
            )
        });
        let repairs = report
            .repairs
            .iter()
            .map(|it| format!("repair: {} at {}: {}", it.action, it.node, it.result));
        outputs
            .chain(causes)
            .chain(repairs)
            .chain([format!("{}: run {id}", report.run.status)])
            .collect()
    });
    name_files(&report.files);
    if let Some(error) = &report.run.error {
        console::note(format_args!("error: {error}"));
    }
    if report.run.status == PlanStatus::Interrupted {
        console::note(format_args!(
            "hint: it was stopped; `hive flow resume {id}` goes on with it"
        ));
    } else if report.run.status != PlanStatus::Succeeded {
        let effectful = report.escalations.iter().filter(|it| it.needs_approval);
        let approvals: Vec<_> = effectful.map(|it| format!(" --approve={}", it.node)).collect();
        console::note(format_args!(
            "hint: see `hive flow report {id}`, mend the cause, and run `hive flow resume {id}{}`; it reads its inputs in {}, and an edited plan needs a new run",
            approvals.concat(),
            report.run.folder.display()
        ));
    }
    (report.run.status == PlanStatus::Succeeded).into()
}

fn health_lines(health: &PlanHealth) -> Vec<String> {
    let runs = health.runs.iter().map(|(status, count)| format!("runs {status}: {count}"));
    let skills = health.skills.iter().map(|(name, it)| {
        format!("skill {name}: {} of {} attempts failed", it.failed, it.attempts)
    });
    let repairs = health
        .repairs
        .iter()
        .map(|(action, it)| format!("repair {action}: {} of {} stood", it.stood, it.tried));
    let ladder = format!("checks: {} promoted, {} demoted", health.promotions, health.demotions);
    runs.chain(skills).chain(repairs).chain([ladder]).collect()
}
