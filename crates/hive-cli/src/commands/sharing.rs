use std::path::{Path, PathBuf};

use hive_facade::admission::{Finding, Scanned};
use hive_facade::text::one_line;
use hive_facade::{Error, ErrorKind, Hive, Result, default_home};
use serde_json::{Value, json};

use crate::args::{Common, Sharing};
use crate::console::{self, Verdict};
use crate::setup::Setup;

pub(super) async fn share(common: &Common, command: &Sharing) -> Result<Verdict> {
    let setup = || Setup::new(common).map(Setup::lazy);
    let (document, text): (Value, String) = match command {
        Sharing::Trust { revoke } => {
            let project = hive_facade::sharing::trust_project(
                &default_home(),
                &Path::new(".").join(crate::project::folder()),
                !revoke,
            )?;
            let state = if *revoke { "no longer count" } else { "now count" };
            (
                json!({ "project": project, "trusted": !revoke }),
                format!("The skills and hive.yaml of {project} {state} as your own."),
            )
        }
        Sharing::Scan { paths, sarif } => {
            return Ok(report(&setup()?.build().await?.scan(paths).await?, *sarif, common.json));
        }
        Sharing::Pack { skill, output } => {
            let (path, digest) = setup()?.build().await?.pack(skill, output.as_deref()).await?;
            (
                json!({ "path": path.to_string_lossy(), "digest": digest }),
                format!("{}  {digest}", path.display()),
            )
        }
        Sharing::Keygen { file } => {
            let public = hive_facade::sharing::new_key(file)?;
            let text = format!(
                "Keep {} secret, and give {} to those who verify.",
                file.display(),
                public.display()
            );
            (
                json!({ "private_key": file.to_string_lossy(), "public_key": public.to_string_lossy() }),
                text,
            )
        }
        Sharing::Sign { skill, key } => {
            let path = setup()?.build().await?.sign(skill, key).await?;
            (json!({ "path": path.to_string_lossy() }), path.display().to_string())
        }
        Sharing::Verify { skill, keys } => {
            let signer =
                Setup::with_keys(common, keys)?.lazy().build().await?.verify(skill).await?;
            (
                json!({ "verified": true, "signer": signer }),
                format!("{} is signed by {signer}", skill.display()),
            )
        }
        Sharing::Publish { skills, to, approve } => {
            publish(&setup()?.build().await?, skills, to, *approve).await?
        }
        Sharing::Yank { release, from, undo } => {
            let (name, version) = release.rsplit_once('@').ok_or_else(|| {
                Error::new(ErrorKind::InvalidInput, "name the version too, as in pdf@1.2.0")
            })?;
            super::serving::client(from, hive_server::Role::Publish)?
                .set_yanked(name, version, !undo)
                .await?;
            let state = if *undo { "offered again" } else { "yanked" };
            (
                json!({ "name": name, "version": version, "yanked": !undo }),
                format!("{release} is {state}"),
            )
        }
    };
    if common.json {
        console::json(&document);
    } else {
        console::line(text);
    }
    Ok(Verdict::Success)
}

async fn publish(
    hive: &Hive,
    skills: &[PathBuf],
    to: &Path,
    approve: bool,
) -> Result<(Value, String)> {
    let published =
        match to.to_str().filter(|it| it.starts_with("http://") || it.starts_with("https://")) {
            Some(url) => super::serving::publish(hive, skills, url, approve).await?,
            None => hive.publish(skills, to).await?.iter().map(|it| json!(it)).collect(),
        };
    let line = |it: &Value| {
        let version = it["version"].as_str().map(|it| format!("@{it}")).unwrap_or_default();
        format!("published  {}{version}", it["name"].as_str().unwrap_or_default())
    };
    Ok((json!({ "skills": published }), published.iter().map(line).collect::<Vec<_>>().join("\n")))
}

fn report(skills: &[Scanned], sarif: bool, json: bool) -> Verdict {
    let refused = skills.iter().filter(|it| !it.judgement.allows()).count();
    if sarif {
        let findings = skills.iter().flat_map(|skill| {
            skill.judgement.findings().iter().map(|it| (skill.path.as_path(), it))
        });
        console::json(&hive_facade::admission::sarif(findings));
    } else if json {
        console::json(&json!({ "skills": skills }));
    } else {
        for Scanned { path, judgement, .. } in skills {
            let digest = if judgement.allows() {
                String::new()
            } else {
                format!("  {}", judgement.digest())
            };
            console::line(format_args!(
                "{:10} {}{digest}",
                judgement.verdict(),
                one_line(&path.to_string_lossy())
            ));
            show_findings(judgement.findings(), console::line);
        }
        console::note(format_args!("scanned: {}; not allowed: {refused}", skills.len()));
    }
    (refused == 0).into()
}

pub(super) fn show_findings(findings: &[Finding], print: fn(String)) {
    for finding in findings {
        print(format!("  {}", one_line(&finding.to_string())));
        if !finding.excerpt.is_empty() {
            print(format!("    | {}", finding.excerpt));
        }
    }
}
