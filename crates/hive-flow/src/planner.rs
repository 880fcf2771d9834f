//! Has a model write a plan.

use std::sync::Arc;

use hive_core::text::shorten;
use hive_core::{Error, ErrorKind, Event, Events, Message, Prompt, Reply, Result, Skill};
use hive_plan::{Check, Plan};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{StepRunner, check};

const BRIEFING: &str = include_str!("planner/briefing.md");
const MAX_TRIES: usize = 3;
const MAX_DESCRIPTION_CHARACTERS: usize = 400;
/// These decide what may run twice and what is trusted at once, which is for a person to say.
const RESERVED_NODE_KEYS: [&str; 2] = ["effect", "substitutes"];
const RESERVED_PLAN_KEYS: [&str; 3] = ["max_repairs", "max_parallel", "gate_after"];

/// A check that a model proposed, and that did not enter the plan.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DroppedCheck {
    /// Its node.
    pub node: String,
    /// What the model wrote.
    pub check: Value,
    /// Why it was dropped.
    pub reason: String,
}

/// A plan for a request, over these skills and the input files of these names, that would pass [`check`].
pub(crate) async fn write_plan(
    request: &str,
    files: &[String],
    skills: &[Arc<Skill>],
    runner: &StepRunner,
    events: &Events,
) -> Result<(Plan, Vec<DroppedCheck>)> {
    let mut prompt = Prompt::default();
    let menu: Vec<String> = skills.iter().map(|it| describe(it).to_string()).collect();
    prompt.system = format!("{BRIEFING}\n{}", menu.join("\n"));
    let files =
        (!files.is_empty()).then(|| format!("\n\nFiles in the work folder: {}", json!(files)));
    prompt.messages.push(Message::User(format!("{request}{}", files.unwrap_or_default())));

    let (mut doubtful, mut fault) = (None, String::new());
    for tries in 0..MAX_TRIES {
        if tries > 0 {
            events
                .emit(Event::Retrying { reason: format!("the model's plan has a fault: {fault}") });
        }
        let answer = runner.ask(prompt.clone(), events).await?;
        let vetted = async {
            let (plan, dropped) = read(&answer)?;
            let warnings = check(&plan, runner).await?;
            Ok::<_, Error>(((plan, dropped), warnings))
        };
        fault = match vetted.await {
            Ok((draft, warnings)) if warnings.is_empty() => return Ok(draft),
            Ok((draft, warnings)) => doubtful.insert((draft, warnings.join("; "))).1.clone(),
            Err(error) => error.to_string(),
        };
        prompt.messages.push(Message::Assistant(Reply::say(answer)));
        let correction =
            format!("That plan has a fault: {fault}\nAnswer with the whole plan, corrected.");
        prompt.messages.push(Message::User(correction));
    }
    let (draft, warnings) = doubtful.ok_or_else(|| {
        Error::new(
            ErrorKind::Model,
            format!("the model wrote no valid plan in {MAX_TRIES} tries: {fault}"),
        )
    })?;
    events.warn(warnings);
    Ok(draft)
}

/// As JSON, so that a skill's text cannot pass for the briefing's.
fn describe(skill: &Skill) -> Value {
    let shortened = |text: &str| shorten(text, MAX_DESCRIPTION_CHARACTERS).into_owned();
    let manifest = skill.manifest();
    let intents = manifest.intents.iter().map(|it| {
        let about = it.description.as_deref().map(shortened);
        json!({ "intent": it.name, "about": about, "params": it.params, "returns": it.returns })
    });
    json!({ "skill": manifest.name, "about": shortened(&manifest.description), "intents": intents.collect::<Value>() })
}

fn read(answer: &str) -> Result<(Plan, Vec<DroppedCheck>)> {
    // Models put a fence, or a sentence, around what was asked for.
    let fenced = answer.split_once("```json").map_or(answer, |it| it.1);
    let start = fenced.find('{').map_or("", |at| &fenced[at..]);
    let first = serde_json::Deserializer::from_str(start).into_iter::<Value>().next();
    let invalid =
        |why: String| Error::new(ErrorKind::InvalidInput, format!("it is not a JSON object{why}"));
    let mut plan =
        first.ok_or_else(|| invalid(String::new()))?.map_err(|it| invalid(format!(": {it}")))?;

    strip(&mut plan, &RESERVED_PLAN_KEYS);
    let mut dropped = Vec::new();
    for node in plan.get_mut("nodes").and_then(Value::as_array_mut).into_iter().flatten() {
        strip(node, &RESERVED_NODE_KEYS);
        let id = node["id"].as_str().map_or_else(|| node["id"].to_string(), str::to_owned);
        let Some(checks) = node.get_mut("checks").and_then(Value::as_array_mut) else { continue };
        checks.retain_mut(|check| {
            strip(check, &["gate"]);
            let Err(fault) = Check::from_value(check) else { return true };
            dropped.push(DroppedCheck {
                node: id.clone(),
                check: check.take(),
                reason: fault.to_string(),
            });
            false
        });
    }
    Ok((Plan::from_value(plan)?, dropped))
}

fn strip(value: &mut Value, keys: &[&str]) {
    if let Some(map) = value.as_object_mut() {
        map.retain(|key, _| !keys.contains(&key.as_str()));
    }
}
