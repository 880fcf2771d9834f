//! Answers a request with no model, by calling the best intent.

use std::sync::Arc;

use hive_core::{
    Document, Effect, Ending, Error, Event, Intent, Manifest, Matcher, Mode, Outcome, Result,
    Schema, Skill, SkillName, ToolCall, ToolReply, ToolUse,
};
use hive_route::Bm25;
use serde_json::{Map, Value};

use crate::request::Param;
use crate::run::{Run, invalid};

const NAME_A_MODEL: &str = "Name one with --model PROVIDER:NAME (such as --model openai:gpt-5.6), \
                            with HIVE_MODEL, or as `models.default` in hive.yaml.";

/// Intents within this share of the best score fit the message equally well.
const NEAR_TIE: f32 = 0.8;

#[derive(Clone, Copy)]
struct Choice<'a> {
    skill: &'a Arc<Skill>,
    intent: &'a Intent,
}

impl<'a> Choice<'a> {
    fn all_of(skill: &'a Arc<Skill>) -> impl Iterator<Item = Self> {
        skill.manifest().intents.iter().map(move |intent| Self { skill, intent })
    }
}

impl Run<'_> {
    pub(crate) async fn direct(&self) -> Result<Outcome> {
        let skills = self.candidates().await?;
        let choices: Vec<Choice<'_>> = skills.iter().flat_map(Choice::all_of).collect();
        let choice = match &self.request.intent {
            Some(name) => *choices.iter().find(|it| it.intent.name == *name).ok_or_else(|| {
                let unknown = Error::unknown(
                    "intent",
                    name,
                    choices.iter().map(|it| it.intent.name.as_str()),
                );
                let hint = unknown.hint().map(|hint| format!("{hint} ")).unwrap_or_default();
                unknown
                    .with_hint(format!("{hint}(`hive list` warns of an intent that did not load)"))
            })?,
            None => match self.best(&choices).as_slice() {
                // Words in common are no request to act: "do not delete my backups" has them too.
                [choice] if choice.intent.effect == Effect::Effectful => {
                    return self.propose(*choice);
                }
                [choice] => *choice,
                equals => return Ok(needs_model(&skills, equals)),
            },
        };
        self.call(choice).await
    }

    fn propose(&self, Choice { skill, intent }: Choice<'_>) -> Result<Outcome> {
        let Intent { name, .. } = intent;
        let call = ToolCall::new("direct", name, self.bind(intent)?);
        let text = format!(
            "The best match is the intent `{name}` of {}, which may change something, so it was not run.\n\
             To run it, name it with --intent {name}.",
            skill.name()
        );
        let outcome = Outcome::new(Mode::Direct, Ending::NeedsConfirmation, text);
        Ok(outcome.with_activated(vec![skill.name().clone()]).with_pending_calls(vec![call]))
    }

    /// The skills to take an intent from, best first.
    async fn candidates(&self) -> Result<Vec<Arc<Skill>>> {
        let (source, route) = (&self.skills, self.agent.route(&self.task).await?);
        if !route.named().is_empty() {
            return Ok(route.named().to_vec());
        }
        if self.request.intent.is_none() {
            return Ok(route.chosen().to_vec());
        }
        let catalog = source.catalog().await?;
        let ranked = source.search(&self.task.message, catalog.skills().len()).await?;
        let skills = ranked.into_iter().map(|found| found.skill).chain(catalog.skills().cloned());
        Ok(skills.filter(|skill| skill.manifest().user_invocable).collect())
    }

    /// The intents whose own words fit the message best. Of equals, those whose parameters are all
    /// given go first, and then the better skill's. To pick one of those left would be a guess.
    fn best<'a>(&self, choices: &[Choice<'a>]) -> Vec<Choice<'a>> {
        let describe = |Choice { skill, intent }: &Choice<'_>| {
            let name = SkillName::new(&intent.name).unwrap_or_else(|_| skill.name().clone());
            Manifest::new(name, intent.description.clone().unwrap_or_default())
        };
        let manifests: Vec<Manifest> = choices.iter().map(describe).collect();
        let index = Bm25.index(&mut manifests.iter().map(|manifest| Document::new(manifest, "")));
        let hits = index.rank(&self.task.message, choices.len());
        let top = hits.first().map_or(0.0, |hit| hit.score);
        let mut equals: Vec<usize> =
            hits.iter().filter(|hit| hit.score >= top * NEAR_TIE).map(|hit| hit.document).collect();
        if equals.is_empty() {
            equals.extend(0..choices.len());
        }
        equals.sort_unstable();
        let equals = equals.into_iter().map(|position| choices[position]);
        let (bound, unbound): (Vec<_>, Vec<_>) = equals.partition(|it| self.can_call(it.intent));
        let equals = if bound.is_empty() { unbound } else { bound };
        equals.iter().copied().filter(|it| it.skill.name() == equals[0].skill.name()).collect()
    }

    fn can_call(&self, intent: &Intent) -> bool {
        self.bind(intent).and_then(|params| Schema::new(&intent.params)?.check(&params)).is_ok()
    }

    fn bind(&self, intent: &Intent) -> Result<Value> {
        let is_file = |name: &str| intent.file_parameters().any(|file| file == name);
        let mut params = Map::new();
        for (name, param) in &self.request.params {
            let value = match param {
                Param::Value(value) => value.clone(),
                Param::Typed(text) => read_typed(text, &intent.params["properties"][name]),
            };
            let attached =
                value.as_str().filter(|_| is_file(name)).and_then(|it| self.attached_as(it));
            params.insert(name.clone(), attached.map_or(value, Value::from));
        }
        let unbound: Vec<&str> =
            intent.file_parameters().filter(|it| !params.contains_key(*it)).collect();
        let is_bound = |file: &&String| params.values().any(|value| value == *file);
        let spare: Vec<&String> = self.task.attachments.iter().filter(|it| !is_bound(it)).collect();
        if let ([name], [file]) = (unbound.as_slice(), spare.as_slice()) {
            params.insert((*name).to_owned(), file.as_str().into());
        }
        let Some(missing) = intent.required_parameters().find(|it| !params.contains_key(*it))
        else {
            return Ok(params.into());
        };
        let hint = if is_file(missing) && spare.is_empty() {
            "give it with --file PATH".to_owned()
        } else if let Some(allowed) = intent.params["properties"][missing]["enum"].as_array() {
            let typed =
                |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let allowed: Vec<String> = allowed.iter().map(typed).collect();
            format!(
                "give it with --param {missing}=VALUE, where VALUE is one of {}",
                allowed.join(", ")
            )
        } else {
            format!("give it with --param {missing}=VALUE")
        };
        Err(invalid(format!("the intent `{}` needs `{missing}`", intent.name)).with_hint(hint))
    }

    /// The name in the work folder of an input that was given by this path.
    fn attached_as(&self, path: &str) -> Option<&str> {
        let input = self.request.place.files.iter().find(|file| file.as_os_str() == path)?;
        input.file_name()?.to_str()
    }

    async fn call(&self, Choice { skill, intent }: Choice<'_>) -> Result<Outcome> {
        let events = &self.task.events;
        let call = ToolCall::new("direct", &intent.name, self.bind(intent)?);
        let skill = self.skills.admit(skill).await?;
        self.task.toolbox.admit(&skill).await?;
        let _loan = self.shared.pool.borrow([&skill].into_iter())?;
        events.emit(Event::SkillActivated { skill: skill.name().clone() });
        events.emit(Event::ToolStarted(call.clone()));
        let (outcome, reply) =
            match self.session.call_intent(&skill, intent, &call.arguments).await? {
                Ok(value) => {
                    let text = value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned);
                    let outcome =
                        Outcome::new(Mode::Direct, Ending::Answered, &text).with_value(value);
                    (outcome, ToolReply::success(text))
                }
                Err(failure) => (
                    Outcome::new(Mode::Direct, Ending::IntentFailed, &failure),
                    ToolReply::failure(failure),
                ),
            };
        let record = ToolUse::new(call, reply);
        events.emit(Event::ToolFinished(record.clone()));
        Ok(outcome.with_activated(vec![skill.name().clone()]).with_tool_calls(vec![record]))
    }
}

fn read_typed(text: &str, schema: &Value) -> Value {
    let kind = &schema["type"];
    let takes_text =
        kind == "string" || kind.as_array().is_some_and(|it| it.contains(&"string".into()));
    serde_json::from_str(text).ok().filter(|_| !takes_text).unwrap_or_else(|| text.into())
}

fn needs_model(skills: &[Arc<Skill>], equals: &[Choice<'_>]) -> Outcome {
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
        [] => "`hive list` shows every skill.".to_owned(),
        intents => format!("Or pick an intent with --intent: {}.", intents.join(", ")),
    };
    Outcome::new(
        Mode::Direct,
        Ending::NeedsModel,
        format!("{finding}\n{NAME_A_MODEL}\n{otherwise}"),
    )
    .with_activated(skills.iter().map(|skill| skill.name().clone()).collect())
}
