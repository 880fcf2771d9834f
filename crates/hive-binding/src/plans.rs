//! An engine's methods for plans.

use std::path::PathBuf;

use hive_facade::Request;
use hive_facade::plans::{Plan, PlanReport, PlanRequest, Plans};
use hive_io::blocking;
use serde::Deserialize;
use serde_json::Value;

use crate::failure::{Answer, read, unknown_method, write};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Run {
    /// The plan, or the path of its file.
    plan: Value,
    #[serde(default)]
    files: Vec<PathBuf>,
    workdir: Option<PathBuf>,
    id: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Earlier {
    id: String,
    #[serde(default)]
    approved: Vec<String>,
}

pub(crate) async fn call(plans: &Plans, method: &str, arguments: Value) -> Answer {
    match method {
        "write_plan" => write(plans.write(read::<Request>(arguments)?).await?.plan.as_value()),
        "check_plan" => write(plans.check_request(request(read(arguments)?).await?).await?),
        "run_plan" => report(&plans.run(request(read(arguments)?).await?).await?),
        "resume_plan" => {
            let Earlier { id, approved } = read(arguments)?;
            report(
                &plans
                    .resume(&id, &approved.iter().map(String::as_str).collect::<Vec<_>>())
                    .await?,
            )
        }
        "plan_report" => report(&plans.report(&read::<Earlier>(arguments)?.id).await?),
        _ => Err(unknown_method(method)),
    }
}

async fn request(Run { plan, files, workdir, id }: Run) -> Answer<PlanRequest> {
    let read = move || {
        if let Value::String(path) = plan { Plan::read(path) } else { Plan::from_value(plan) }
    };
    let mut request = PlanRequest::new(blocking(read).await?);
    for file in files {
        request = request.file(file);
    }
    if let Some(folder) = workdir {
        request = request.workdir(folder);
    }
    if let Some(id) = id {
        request = request.id(id);
    }
    Ok(request)
}

fn report(report: &PlanReport) -> Answer {
    let mut whole = write(report)?;
    whole["markdown"] = report.to_markdown().into();
    Ok(whole)
}
