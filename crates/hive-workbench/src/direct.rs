//! Answers a request with no model, by calling the intent that honours all of it.

mod inputs;
mod stops;

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use hive_core::{
    Confidence, Effect, Ending, Error, Event, Intent, Match, Mode, Outcome, Result, Schema, Skill,
    SkillSource, ToolCall, ToolReply, ToolUse,
};
use hive_route::{Given, Input, Reading, Sentence};
use serde_json::Value;

use self::inputs::Inputs;
use crate::run::Run;
use crate::toolbox::Toolbox;
use crate::{Request, Turn, Workbench};

/// How far down the ranking a skill may be, if its intent honours every word.
const RUNNERS_UP: usize = 5;
/// How far down it is read, to choose among the skills that have an intent of the same name.
const MAX_RIVALS: usize = 100;

/// An intent, and the request as a call of it.
struct Choice<'a> {
    skill: &'a Arc<Skill>,
    intent: &'a Intent,
    reading: Reading,
}

impl Choice<'_> {
    fn missing(&self) -> Option<&str> {
        let Reading { params, input, .. } = &self.reading;
        let is_input = |name: &str| input.as_ref().is_some_and(|(open, _)| open == name);
        self.intent
            .required_parameters()
            .find(|name| !params.contains_key(*name) && !is_input(name))
    }

    fn can_call(&self) -> bool {
        let mut params = self.reading.params.clone();
        if let Some((name, _)) = &self.reading.input {
            params.insert(name.clone(), "file".into());
        }
        Schema::new(&self.intent.params).and_then(|schema| schema.check(&params.into())).is_ok()
    }
}

impl Workbench {
    pub(crate) async fn answer_directly(&self) -> Result<Outcome> {
        let turn = self.turn();
        Direct { bench: self, run: turn.run(), request: &turn.request }.answer().await
    }
}

struct Direct<'a> {
    bench: &'a Workbench,
    run: &'a Arc<Run>,
    request: &'a Arc<Request>,
}

impl Direct<'_> {
    async fn answer(&self) -> Result<Outcome> {
        let mut inputs = Inputs::find(self.request, &self.run.attachments).await;
        let message = inputs.message.clone();
        let sentence = Sentence::new(&message, |name| inputs.has(name));
        let (skills, runners_up) = self.candidates(&sentence).await?;

        let choice = if let Some(name) = &self.request.intent {
            self.named_choice(name, &skills, &sentence, &inputs)?
        } else {
            let mut choices = self.choices(&skills, &sentence, &inputs);
            let mut others = self.choices(&runners_up, &sentence, &inputs);
            // A word or two in common may decide between rivals, but is too little to act on alone.
            let has_rival = choices.iter().any(|choice| choice.reading.unread.is_empty());
            others.retain(|other| {
                let Reading { unread, fit, gives_params, .. } = &other.reading;
                unread.is_empty() && *fit > 0 && (has_rival || *gives_params) && other.can_call()
            });
            choices.extend(others);
            match <[_; 1]>::try_from(best(choices)) {
                Ok([choice]) => choice,
                Err(equals) => return Ok(stops::needs_model(&skills, &equals)),
            }
        };

        // Beside the name of an intent, a message that gives it nothing is only a note.
        let Reading { gives_params, wanted, unread, .. } = &choice.reading;
        let is_named = self.request.intent.is_some();
        let names_file = unread.iter().any(|part| Path::new(part).extension().is_some());
        if !is_named || *gives_params || names_file || !wanted.is_empty() || sentence.means_folder()
        {
            inputs.check_folder(choice.intent, sentence.means_folder())?;
            if !unread.is_empty() {
                return Ok(stops::cannot_honour(&choice, &inputs.columns));
            }
        } else if !unread.is_empty() {
            self.run.events.warn(stops::ignored(&choice));
        }
        if let Some(name) = choice.missing() {
            return Err(stops::needs_parameter(&choice, name, &inputs));
        }

        let calls = inputs.calls(choice.intent, &choice.reading)?;
        // Words in common are no request to act: "how old are my backups?" has them too.
        let may_act = match choice.intent.effect {
            Effect::Pure => true,
            Effect::Idempotent => !sentence.is_question(),
            _ => false,
        };
        if !is_named && !may_act {
            return Ok(stops::needs_confirmation(&choice, calls));
        }
        if !inputs.added.is_empty() {
            let files = [&self.request.files[..], &inputs.added].concat();
            let work = self.request.work_folder(self.run.engine.home()).inputs(files);
            self.bench.session().close().await;
            let toolbox = Arc::new(Toolbox::new(self.run, work));
            self.bench.replace(Turn::idle(self.run, Arc::clone(self.request), toolbox));
        }
        self.call(&choice, calls).await
    }

    /// The skills to take an intent from, best first, and then those that routing was less sure of.
    async fn candidates(
        &self,
        sentence: &Sentence<'_>,
    ) -> Result<(Vec<Arc<Skill>>, Vec<Arc<Skill>>)> {
        let (source, route) = (&self.run.skills, self.run.route_by_name(self.request).await?);
        if !route.named().is_empty() {
            return Ok((route.named().to_vec(), Vec::new()));
        }
        if let Some(intent) = &self.request.intent {
            return Ok((self.offering(intent).await?, Vec::new()));
        }
        // A file's name can say what kind it is, but can also drown the few other words.
        let message = &self.request.message;
        let mut bare = message.clone();
        for file in sentence.files() {
            bare = bare.replace(file, " ");
        }
        let mut matches = source.search(message, RUNNERS_UP).await?;
        // An installed skill that goes before a bundled one may have no intent.
        matches.extend(source.rank(message, RUNNERS_UP).await?);
        if bare != *message {
            matches.extend(source.rank(&bare, RUNNERS_UP).await?);
        }
        matches.sort_by_key(|found| Reverse(found.confidence));
        let (mut skills, mut runners_up) = (Vec::<Arc<Skill>>::new(), Vec::new());
        for Match { skill, confidence, .. } in matches {
            let is_known = skills.iter().chain(&runners_up).any(|it| it.name() == skill.name());
            match confidence {
                Confidence::Sure if !is_known => skills.push(skill),
                Confidence::Likely if !is_known => runners_up.push(skill),
                _ => {}
            }
        }
        Ok((skills, runners_up))
    }

    /// The skills with this intent, the best for the message first. With none it gives all, for the error.
    async fn offering(&self, intent: &str) -> Result<Vec<Arc<Skill>>> {
        let source = &self.run.skills;
        let mut skills = source.offering(intent).await?;
        if skills.len() > 1 {
            let ranked = source.search(&self.request.message, MAX_RIVALS).await?;
            let place =
                |skill: &Arc<Skill>| ranked.iter().position(|it| it.skill.name() == skill.name());
            skills.sort_by_cached_key(|skill| place(skill).unwrap_or(usize::MAX));
        }
        skills.retain(|skill| skill.manifest().user_invocable);
        if skills.is_empty() {
            let catalog = source.catalog().await?;
            skills.extend(catalog.skills().filter(|it| it.manifest().user_invocable).cloned());
        }
        Ok(skills)
    }

    fn named_choice<'a>(
        &self,
        name: &str,
        skills: &'a [Arc<Skill>],
        sentence: &Sentence<'_>,
        inputs: &Inputs,
    ) -> Result<Choice<'a>> {
        if let Some((skill, intent)) = intents(skills).find(|(_, intent)| intent.name == name) {
            return Ok(self.choice(skill, intent, sentence, inputs));
        }
        let known = intents(skills).map(|(_, intent)| intent.name.as_str());
        let unknown = Error::unknown("intent", name, known);
        let hint = unknown.hint().map(|hint| format!("{hint} ")).unwrap_or_default();
        Err(unknown.with_hint(format!("{hint}(`hive list` warns of an intent that did not load)")))
    }

    fn choices<'a>(
        &self,
        skills: &'a [Arc<Skill>],
        sentence: &Sentence<'_>,
        inputs: &Inputs,
    ) -> Vec<Choice<'a>> {
        intents(skills)
            .map(|(skill, intent)| self.choice(skill, intent, sentence, inputs))
            .collect()
    }

    fn choice<'a>(
        &self,
        skill: &'a Arc<Skill>,
        intent: &'a Intent,
        sentence: &Sentence<'_>,
        inputs: &Inputs,
    ) -> Choice<'a> {
        let mut params = self.request.params.clone();
        for (name, text) in &self.request.typed_params {
            params.insert(name.clone(), read_typed(text, &intent.params["properties"][name]));
        }
        for (name, value) in &mut params {
            let is_file = intent.file_parameters().any(|file| file == name);
            if is_file
                && let Some(attached) = value.as_str().and_then(|path| inputs.attached_as(path))
            {
                *value = attached.into();
            }
        }
        let given = Given {
            params,
            attachments: inputs.attachments.clone(),
            columns: inputs.columns.clone(),
            folders: inputs.folders.clone(),
        };
        Choice { skill, intent, reading: sentence.read(skill.manifest(), intent, &given) }
    }

    /// With several files, the value has each one's result under its name.
    async fn call(&self, choice: &Choice<'_>, calls: Vec<ToolCall>) -> Result<Outcome> {
        let events = &self.run.events;
        let skill = self.bench.turn().activate(choice.skill).await?;

        let mut records = Vec::new();
        let mut values = Vec::new();
        let mut failure = None;
        for call in calls {
            events.emit(Event::ToolStarted(call.clone()));
            let reply = match self
                .bench
                .session()
                .call_intent(&skill, choice.intent, &call.arguments)
                .await?
            {
                Ok(value) => ToolReply::success(as_text(values.push_mut(value))),
                Err(text) => ToolReply::failure(failure.insert(text).as_str()),
            };
            events.emit(Event::ToolFinished(records.push_mut(ToolUse::new(call, reply)).clone()));
            if failure.is_some() {
                break;
            }
        }
        let outcome = if let Some(failure) = failure {
            Outcome::new(Mode::Direct, Ending::IntentFailed, failure)
        } else {
            let value = match &choice.reading.input {
                Some((_, Input::Files(files))) if files.len() > 1 => {
                    files.iter().cloned().zip(values).collect()
                }
                _ => values.pop().unwrap_or_default(),
            };
            Outcome::new(Mode::Direct, Ending::Answered, as_text(&value)).with_value(value)
        };
        Ok(outcome.with_activated(vec![skill.name().clone()]).with_tool_calls(records))
    }
}

fn intents(skills: &[Arc<Skill>]) -> impl Iterator<Item = (&Arc<Skill>, &Intent)> {
    skills
        .iter()
        .flat_map(|skill| skill.manifest().intents.iter().map(move |intent| (skill, intent)))
}

/// Those that honour the whole request go first, then those that more of it speaks for, then those
/// whose parameters are all there, and then the better skill's. To pick one of those left would be a guess.
fn best(mut choices: Vec<Choice<'_>>) -> Vec<Choice<'_>> {
    let rank = |choice: &Choice<'_>| {
        (choice.reading.unread.is_empty(), choice.reading.fit, choice.can_call())
    };
    let Some(top) = choices.iter().map(rank).max() else { return choices };
    // With no word for any of them, the parameters alone do not make one the nearest.
    let has_no_sign = !top.0 && top.1 == 0;
    choices.retain(|choice| has_no_sign || rank(choice) == top);
    let skill = choices[0].skill;
    choices.retain(|choice| Arc::ptr_eq(choice.skill, skill));
    choices
}

fn read_typed(text: &str, schema: &Value) -> Value {
    let kind = &schema["type"];
    let takes_text =
        kind == "string" || kind.as_array().is_some_and(|it| it.contains(&"string".into()));
    serde_json::from_str(text).ok().filter(|_| !takes_text).unwrap_or_else(|| text.into())
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned)
}
