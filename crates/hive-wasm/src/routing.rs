//! What a workbench does with its first message, under the default limits. A test holds the two together.

use std::sync::Arc;

use hive_core::{ActiveSkill, Result, SkillName};
use hive_route::prompt::{self, Arguments, IDLE_SHORTLIST_TOKENS};
use hive_route::{Command, Route, Selection, TokenBudget, count_tokens};
use serde::Serialize;

use crate::catalog::IndexedSkills;

#[derive(Serialize)]
pub(crate) struct Routed {
    activated: Vec<SkillName>,
    listed: Vec<SkillName>,
    instructions: String,
}

pub(crate) fn route(skills: &IndexedSkills, message: &str) -> Result<Routed> {
    let route = choose(skills, message)?;
    let (mut activated, mut paragraphs) = (Vec::new(), vec![prompt::about_skills(true)]);
    let (mut budget, mut left_out) = (TokenBudget::new(Selection::ACTIVATED_TOKENS), Vec::new());
    let named = route.named().iter().map(|skill| (skill, true));
    for (skill, is_named) in named.chain(route.chosen().iter().map(|skill| (skill, false))) {
        let arguments =
            if is_named { route.arguments() } else { Arguments::message(route.arguments().text()) };
        let active = skills.open(skill);
        let body = prompt::skill(&active, prompt::arguments_for(&active, arguments))?;
        if is_named || budget.take(&body) {
            activated.push(skill.name().clone());
            paragraphs.extend([body, intents(&active)]);
        } else {
            left_out.push(Arc::clone(skill));
        }
    }
    let tokens =
        if activated.is_empty() { IDLE_SHORTLIST_TOKENS } else { Selection::SHORTLIST_TOKENS };
    let lines =
        route
            .into_selection(left_out)
            .shortlist(Selection::SHORTLIST_SKILLS, tokens, |line| count_tokens(&line));
    paragraphs.push(prompt::shortlist(&lines));
    let listed = lines.iter().map(|line| line.skill().name().clone()).collect();
    Ok(Routed { activated, listed, instructions: prompt::join(&paragraphs) })
}

fn choose(skills: &IndexedSkills, message: &str) -> Result<Route> {
    let (mut route, catalog) = (Route::new(message), &skills.catalog);
    if let Some(command) = Command::parse(message) {
        match catalog.select(command.name) {
            Some(skill) => route.command(command, Arc::clone(skill))?,
            None => Route::check_unknown(command, catalog)?,
        }
    }
    route.mention(&hive_route::mentions(message), catalog);
    if !route.is_demanded() {
        let matches =
            skills.search(message, Selection::MAX_ACTIVATED + Selection::SHORTLIST_SKILLS);
        route.choose(matches, Selection::MAX_ACTIVATED);
    }
    Ok(route)
}

fn intents(skill: &ActiveSkill) -> String {
    let numbered = skill.skill().manifest().intents.iter().zip(1..);
    let specs: Vec<_> =
        numbered.map(|(intent, number)| intent.tool_spec(skill.name(), number)).collect();
    prompt::intents(&specs)
}
