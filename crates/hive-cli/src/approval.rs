use std::io::{self, IsTerminal, Write};

use hive_facade::scripts::{Approval, Scripts};
use hive_facade::skills::SkillName;
use hive_facade::tools::ToolCall;
use serde_json::json;

use crate::console;

/// Has the person at the terminal approve scripts, if there is one.
pub(crate) fn at_terminal(scripts: Scripts) -> Scripts {
    if !has_terminal() {
        return scripts;
    }
    scripts.approver(|approval| async {
        tokio::task::spawn_blocking(move || ask(&approval)).await.unwrap_or(false)
    })
}

fn ask(Approval { skill, command, stdin, level, grants, .. }: &Approval) -> bool {
    // As JSON, an argument cannot pass for a line of the question.
    console::note(format_args!("{skill} wants to run {} at {level}", json!(command)));
    if !stdin.is_empty() {
        console::note(format_args!("  with the input {}", json!(stdin)));
    }
    for grant in grants {
        console::note(format_args!("  it may {grant}"));
    }
    confirm("Allow it?")
}

/// Whether the person at the terminal wants an intent run that they did not name.
pub(crate) async fn confirm_intent(skill: &SkillName, calls: &[ToolCall]) -> bool {
    if !has_terminal() {
        return false;
    }
    for ToolCall { name, arguments, .. } in calls {
        console::note(format_args!("the best match is `{name}` of {skill}, with {arguments}"));
    }
    let ask = || confirm("It may change something. Run it?");
    tokio::task::spawn_blocking(ask).await.unwrap_or(false)
}

/// No, unless a person at the terminal says yes. It blocks.
pub(crate) fn confirm(question: &str) -> bool {
    if !has_terminal() {
        return false;
    }
    write!(io::stderr(), "{question} [y/N] ").ok();
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok()
        && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}
