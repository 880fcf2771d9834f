//! What a workbench does with its first message, under the default limits. A test holds the two together.

use std::sync::Arc;

use hive_core::{ActiveSkill, Result, SkillName};
use hive_route::prompt::{self, Arguments};
use hive_route::{Command, Overview, Route, TokenBudget, count_tokens};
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
    let (mut budget, mut left_out) = (TokenBudget::new(Route::ACTIVATED_TOKENS), Vec::new());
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
    let overview = if route.is_demanded() { Overview::default() } else { skills.overview() };
    let shortlist = route.into_candidates(left_out, overview).shortlist(
        Route::SHORTLIST_SKILLS,
        Route::SHORTLIST_TOKENS,
        activated.is_empty(),
        |line| count_tokens(&line),
    );
    paragraphs.push(shortlist.text());
    Ok(Routed { activated, listed: shortlist.listed(), instructions: prompt::join(&paragraphs) })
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
        let matches = skills
            .search(message, Route::MAX_ACTIVATED + Route::SHORTLIST_SKILLS + Route::RUNNERS_UP);
        route.choose(matches, Route::MAX_ACTIVATED);
    }
    Ok(route)
}

fn intents(skill: &ActiveSkill) -> String {
    let numbered = skill.skill().manifest().intents.iter().zip(1..);
    let specs: Vec<_> =
        numbered.map(|(intent, number)| intent.tool_spec(skill.name(), number)).collect();
    prompt::intents(&specs)
}
