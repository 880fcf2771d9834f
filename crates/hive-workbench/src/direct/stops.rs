//! Says why a request with no model was not run, and what to give.

use std::sync::Arc;

use hive_core::text::{one_line, shorten};
use hive_core::{Ending, Error, Intent, Mode, Outcome, Setting, Skill, ToolCall};

use super::inputs::Inputs;
use super::{Choice, as_text};
use crate::run::invalid;

fn name_a_model() -> String {
    format!("Name one with {}, or as `models.default` in hive.yaml.", Setting::Model)
}

pub(super) fn needs_model(skills: &[Arc<Skill>], equals: &[Choice<'_>]) -> Outcome {
    let names: Vec<&str> = skills.iter().map(|skill| skill.name().as_str()).collect();
    let finding = match names.as_slice() {
        [] => "No skill matches this request, so answering it needs a model.".to_owned(),
        [name] => format!("The skill {name} matches this request, but it needs a model."),
        names => {
            format!("The skills {} match this request, but they need a model.", names.join(", "))
        }
    };
    let intents: Vec<&str> = equals.iter().map(|choice| choice.intent.name.as_str()).collect();
    let otherwise = match intents.as_slice() {
        [] => String::new(),
        intents => {
            format!("\nOr pick an intent with {}: {}.", Setting::Intent(""), intents.join(", "))
        }
    };
    Outcome::new(
        Mode::Direct,
        Ending::NeedsModel,
        format!("{finding}\n{}{otherwise}", name_a_model()),
    )
    .with_activated(skills.iter().map(|skill| skill.name().clone()).collect())
}

pub(super) fn cannot_honour(choice: &Choice<'_>, columns: &[String]) -> Outcome {
    let Choice { skill, intent, reading } = choice;
    let mut lines = vec![format!(
        "Nothing was run. The nearest intent is `{}` of {}, and Hive cannot match {} to it.",
        intent.name,
        skill.name(),
        unread(choice)
    )];
    let missing = choice.missing().filter(|name| !reading.wanted.iter().any(|it| it == name));
    for name in reading.wanted.iter().map(String::as_str).chain(missing) {
        lines.push(format!("It needs `{name}`: {}.", how_to_give(intent, name, columns)));
    }
    let describe = |(name, _)| match allowed(intent, name, &[]) {
        Some(values) => format!("{name} ({values})"),
        None => name.to_owned(),
    };
    let params: Vec<String> = intent.parameters().map(describe).collect();
    if !params.is_empty() {
        lines.push(format!("Its parameters are {}.", params.join(", ")));
    }
    if !columns.is_empty() && !reading.wanted.is_empty() {
        lines.push(format!("The file's columns are {}.", shorten(&columns.join(", "), 500)));
    }
    lines.push(format!(
        "To call it, give {} and each {} in place of the message.",
        Setting::Intent(&intent.name),
        Setting::Param("NAME=VALUE")
    ));
    lines.push(format!("The request as it stands needs a model. {}", name_a_model()));
    Outcome::new(Mode::Direct, Ending::NeedsModel, lines.join("\n"))
        .with_activated(vec![skill.name().clone()])
}

pub(super) fn ignored(choice: &Choice<'_>) -> String {
    format!("the intent `{}` takes no notice of {}", choice.intent.name, unread(choice))
}

fn unread(choice: &Choice<'_>) -> String {
    let quote = |part: &String| format!("\"{}\"", one_line(&shorten(part, 80)));
    choice.reading.unread.iter().map(quote).collect::<Vec<_>>().join(", ")
}

pub(super) fn needs_parameter(choice: &Choice<'_>, name: &str, inputs: &Inputs) -> Error {
    let intent = choice.intent;
    let is_spare = |file: &String| choice.reading.params.values().all(|value| value != file);
    let is_file = intent.file_parameters().any(|file| file == name);
    let hint = if is_file && inputs.attachments.iter().any(is_spare) {
        format!("say which file with {}", Setting::Param(&format!("{name}=VALUE")))
    } else {
        how_to_give(intent, name, &inputs.columns)
    };
    invalid(format!("the intent `{}` needs `{name}`", intent.name)).with_hint(hint)
}

pub(super) fn needs_confirmation(choice: &Choice<'_>, calls: Vec<ToolCall>) -> Outcome {
    let (name, skill) = (&choice.intent.name, choice.skill.name());
    let text = format!(
        "The best match is the intent `{name}` of {skill}, which may change something, so it was not run.\n\
         To run it, name it with {}.",
        Setting::Intent(name)
    );
    let outcome = Outcome::new(Mode::Direct, Ending::NeedsConfirmation, text);
    outcome.with_activated(vec![skill.clone()]).with_pending_calls(calls)
}

fn how_to_give(intent: &Intent, name: &str, columns: &[String]) -> String {
    if intent.file_parameters().any(|file| file == name) {
        return format!("give it with {}", Setting::File("PATH"));
    }
    let advice = format!("give it with {}", Setting::Param(&format!("{name}=VALUE")));
    match allowed(intent, name, columns) {
        Some(values) => format!("{advice}, where VALUE is one of {values}"),
        None => advice,
    }
}

fn allowed(intent: &Intent, name: &str, columns: &[String]) -> Option<String> {
    let values: Vec<String> = match intent.params["properties"][name]["enum"].as_array() {
        Some(values) => values.iter().map(as_text).collect(),
        None if matches!(name, "column" | "columns") => columns.to_vec(),
        None => Vec::new(),
    };
    let quote_mark = |value: String| {
        if value.contains(char::is_alphanumeric) { value } else { format!("\"{value}\"") }
    };
    let values: Vec<String> = values.into_iter().map(quote_mark).collect();
    (!values.is_empty()).then(|| shorten(&values.join(", "), 500).into_owned())
}
