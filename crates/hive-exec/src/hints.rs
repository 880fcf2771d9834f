//! Which grant or setting would have let a script go on, judged from what it printed.

mod clues;

use hive_core::Setting;
use hive_sandbox::{Level, Output, Protection};

use self::clues::{Clues, DENIED};
use crate::Job;

const MISSING_PYTHON: &[&str] =
    &["No module named", "No matching distribution", "there is no index here"];
const MISSING_NPM: &[&str] = &["Cannot find module", "Cannot find package", "ENOTCACHED"];
const BROWSER: &str = "Playwright cannot download a browser here, and needs none: its `chromium` is the \
    system's, which the user installs (Debian: `apt install chromium`)";

/// It blocks.
pub(crate) fn for_output(output: &Output, job: &Job) -> Vec<String> {
    let (level, checked) = (job.level(), &*job.checked);
    let clues = Clues { output, job };
    let mut hints = Vec::new();
    if let Some(reason) = &output.earlier_container {
        hints.push(format!(
            "the earlier container {reason}, so its background processes are gone; start them again"
        ));
    } else if level > Level::Basic && clues.wanted_a_browser() {
        hints.push(BROWSER.into());
    } else if level > Level::Basic && output.paths_denied.is_empty() {
        hints.extend(clues.network());
        hints.extend(clues.work_file().or_else(|| clues.files(!hints.is_empty())));
        hints.extend(clues.variable().map(|name| clues.about_variable(name)));
        hints.extend(clues.program());
        if !hints.is_empty() && checked.manifests().all(|it| it.permissions.is_some()) {
            hints.push("the skill declares `permissions`, so those must ask for it too".into());
        }
    }
    if !output.paths_denied.is_empty() {
        hints.push(format!(
            "not changed: {}. Such a file is protected, since it decides what may run in its folder; the \
             user can change it, or grant exactly that path with {}",
            output.paths_denied.join(", "),
            Setting::AllowWrite("")
        ));
        if output.paths_denied.iter().any(|path| path.ends_with("/.git") || path.contains("/.git/"))
        {
            hints.push(
                "only the user can make or configure a repository in a folder of theirs".into(),
            );
        }
    }
    hints.extend(stale_file(output, job));
    if output.protections.contains(&Protection::HostProxy)
        && clues.said(&["invalid peer certificate"])
    {
        hints.push("the host does not trust that server's certificate; SSL_CERT_FILE names the ones that it trusts".into());
    }
    if clues.said(&["cross-device link"]) {
        hints.push("those folders are on different file systems, so copy the file, as `mv` and `shutil.move` do".into());
    }
    if output.disk_full {
        hints.push(format!(
            "the workbench has passed its disk quota, which also ends its background processes; remove large files, or raise it with {}",
            Setting::Disk
        ));
    }
    hints.extend(output.missing.clone().filter(|_| clues.wanted_a_machine()));
    if output.protections.contains(&Protection::NoExecute) && clues.said(DENIED) {
        hints.push("starting a program needs `execute: true` in the skill's permissions".into());
    }
    let is_present =
        |words: &[&str]| !output.succeeded() && words.iter().any(|it| output.stderr.contains(it));
    if (is_present(MISSING_PYTHON) || is_present(MISSING_NPM))
        && job.work.scratch.inferred.has_failed()
    {
        hints.push(format!(
            "a package could not be installed; one with no prebuilt form needs {}",
            Setting::Install("any")
        ));
    } else if is_present(MISSING_PYTHON) {
        hints.push(format!("add an undeclared Python package with {}", Setting::Package("NAME")));
    } else if is_present(MISSING_NPM) {
        hints.push(format!(
            "add an undeclared npm package with {}, or let npm itself fetch it with {}",
            Setting::Package("npm:NAME"),
            Setting::AllowNet
        ));
    }
    if is_present(&["\\r'", "\r: "]) {
        hints.push(
            "if the script has Windows line endings, which a shell cannot read, save it with LF"
                .into(),
        );
    }
    if is_present(&["File too large", "EFBIG"]) {
        hints.push("`scripts.max_file_size` limits a file's size".into());
    }
    if output.stdout.contains(char::REPLACEMENT_CHARACTER) {
        hints
            .push("bytes that are not UTF-8 were replaced; binary results belong in a file".into());
    }
    hints
}

/// Git may stop half way, and a later command may then commit the file that it left.
fn stale_file(output: &Output, job: &Job) -> Option<String> {
    let mut stale = job.work.scratch.stale_file.lock();
    if output.reason.as_ref().is_some_and(|reason| reason.contains("git could not")) {
        *stale = output.paths_denied.first().cloned();
    } else if !job.checked.call.script.contains("commit") {
        return None;
    }
    Some(format!(
        "git could not update {}, and may have changed the other files. If `git status` shows that file, do not \
         commit it, which would undo a change; the user can finish with `git restore` on it",
        stale.as_ref()?
    ))
}

/// Whether a hint is about a missing package, which only the host can add.
pub(crate) fn is_for_host(hint: &str) -> bool {
    ["add an undeclared", "a package could not", BROWSER]
        .iter()
        .any(|start| hint.starts_with(start))
}
