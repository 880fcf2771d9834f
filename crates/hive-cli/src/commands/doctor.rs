mod matrix;
mod self_test;

use std::path::Path;

use hive_facade::cluster::Following;
use hive_facade::doctor::Check;
use hive_facade::{Result, default_home};
use serde_json::json;

use crate::args::{Common, Engine};
use crate::console::{self, Verdict};
use crate::setup::Setup;

pub(super) async fn self_test(common: &Common, engine: &Engine, program: &Path) -> Result<Verdict> {
    let hive = Setup::new(common)?.engine(engine)?.build().await?;
    let report = hive.doctor().await;
    hive.close().await;
    matrix::run(program, &report, common.json).await
}

pub(super) async fn doctor(common: &Common, engine: &Engine) -> Result<Verdict> {
    let setup = Setup::new(common)?.engine(engine)?;
    let files: Vec<String> =
        setup.config.files().iter().map(|it| it.display().to_string()).collect();
    let hive = setup.build().await?;
    let (report, catalog, home) = (hive.doctor().await, hive.catalog().await?, default_home());
    hive.close().await;
    let (skills, diagnostics) = (catalog.skills().len(), catalog.diagnostics());
    if common.json {
        let mut document = json!(report);
        document["ok"] = report.is_workable().into();
        document["home"] = home.to_string_lossy().into();
        document["following"] = json!(hive.following());
        document["config"] = files.into();
        document["skills"] = skills.into();
        document["diagnostics"] = json!(diagnostics);
        console::json(&document);
    } else {
        let place =
            report.image.as_ref().map(|image| format!(" in the image {image}")).unwrap_or_default();
        if !report.runtimes.is_empty() {
            section(&format!("Runtimes{place}"), &report.runtimes);
            section("Installers", &report.installers);
        }
        section("Confinement", &report.levels);
        if !report.mcp.is_empty() {
            section("MCP servers", &report.mcp);
        }
        section("Models", &report.models);
        if report.models.is_empty() {
            console::line(
                "  none, so only intents can answer; name one with --model or HIVE_MODEL",
            );
        }
        let files = if files.is_empty() { "none".to_owned() } else { files.join(", ") };
        console::line(format_args!(
            "Configuration\n  home    {}\n  files   {files}",
            home.display()
        ));
        console::line(format_args!(
            "  skills  {skills}; diagnostics in `hive list`: {}",
            diagnostics.len()
        ));
        if let Some(Following { registry, error, policies, .. }) = hive.following() {
            console::line(format_args!(
                "  follows {registry}: {}",
                error.as_deref().unwrap_or("connected")
            ));
            policies.iter().map(|it| format!("  policy  {it}")).for_each(console::line);
        }
    }
    Ok(report.is_workable().into())
}

fn section(title: &str, checks: &[Check]) {
    console::line(title);
    for Check { name, available, required, detail, .. } in checks {
        let state = match (available, required) {
            (true, _) => "ok",
            (false, false) => "--",
            (false, true) => "FAILED",
        };
        let used = if *required { " (in use)" } else { "" };
        console::line(format_args!("  {state}  {name:10}  {detail}{used}"));
    }
}
