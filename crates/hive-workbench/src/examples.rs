//! Has a model write example requests for skills, once, so that routing itself needs no model.

use std::sync::Arc;

use hive_core::text::shorten;
use hive_core::{Event, Events, Result, Skill, SkillName, SkillSource};
use serde::Serialize;
use serde_json::json;

use crate::{Engine, Request};

const EACH_LANGUAGE: usize = 5;
const MAX_EXAMPLE_CHARACTERS: usize = 200;
const MAX_DESCRIPTION_CHARACTERS: usize = 1024;

/// The requests that a model has written for one skill.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Examples {
    /// The skill.
    pub skill: SkillName,
    /// The requests. With none, the model's answers were of no use, and nothing is kept.
    pub requests: Vec<String>,
}

impl Engine {
    /// Asks the default model for example requests in these languages, and keeps each skill's as they
    /// come. With no `names`, that is for every skill that has none yet. The model sees only a
    /// skill's name and description.
    pub async fn write_examples(
        self: &Arc<Self>,
        names: &[String],
        languages: &[String],
    ) -> Result<Vec<Examples>> {
        let (view, mut skills) = (self.view().await?, Vec::new());
        for name in names {
            skills.push(view.require(name).await?);
        }
        for skill in view.catalog().await?.skills().filter(|_| names.is_empty()) {
            if skill.manifest().model_invocable && !self.registry().has_examples(skill).await {
                skills.push(Arc::clone(skill));
            }
        }
        let (mut written, total) = (Vec::new(), skills.len() as u64);
        let progress = |done| {
            self.events().emit(Event::Progress { step: "writing examples".into(), done, total });
        };
        for (done, skill) in (0..).zip(&skills) {
            progress(done);
            let mut requests = Vec::new();
            // Asked for several languages at once, a small model writes only the last.
            for language in languages {
                requests.extend(self.ask_for_examples(skill, language).await?);
            }
            if !requests.is_empty() {
                self.registry().keep_examples(skill, &requests).await?;
            }
            written.push(Examples { skill: skill.name().clone(), requests });
        }
        progress(total);
        self.registry().reindex().await;
        Ok(written)
    }

    async fn ask_for_examples(
        self: &Arc<Self>,
        skill: &Skill,
        language: &str,
    ) -> Result<Vec<String>> {
        let system = format!(
            "You write example requests for a skill. Reply with {EACH_LANGUAGE} short, different \
             requests in {language} that a user who needs the skill might type, one on each line, \
             and nothing else. Use everyday words, and not only the description's."
        );
        let description = shorten(&skill.manifest().description, MAX_DESCRIPTION_CHARACTERS);
        let message = format!(
            "Skill: {}\nDescription: {}\n\n{EACH_LANGUAGE} requests in {language} that a user might type:",
            json!(skill.name()),
            json!(description)
        );
        let request = Request::new(message).system_prompt(system).without_tools();
        let outcome =
            self.run_on(self.view_for(&request).await?, request, Events::default()).await?;
        Ok(if outcome.is_answered() { requests_in(outcome.text()) } else { Vec::new() })
    }
}

/// Models number their lines and introduce them, whatever they are told.
fn requests_in(answer: &str) -> Vec<String> {
    let lines = answer.lines().map(|line| {
        let line = line.trim();
        let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let item = [". ", ") ", "、"].iter().find_map(|mark| numbered.strip_prefix(mark));
        let item = item.or_else(|| line.strip_prefix(['-', '*', '•']));
        (item.is_some(), item.unwrap_or(line).trim().trim_matches(['"', '“', '”']))
    });
    // Around a list, the other lines are the model's own remarks.
    let has_list = lines.clone().any(|(is_item, _)| is_item);
    let lines = lines.filter(|(is_item, _)| *is_item == has_list).map(|(_, line)| line);
    let lines = lines.filter(|line| !line.is_empty() && !line.ends_with([':', '：']));
    lines.take(EACH_LANGUAGE).map(|line| shorten(line, MAX_EXAMPLE_CHARACTERS).into()).collect()
}
