//! Looks up what a [`Route`] needs, and no more, since a lazy catalog is read only on demand.

use std::sync::LazyLock;

use hive_core::{Match, Message, Result, Skill, SkillSource};
use hive_io::blocking;
use hive_route::{Candidates, Clue, Command, Route, Shortlist, count_tokens};
use moka::sync::Cache;

use crate::run::Run;
use crate::{Request, RunLimits};

/// The most lines and names of shortlists whose tokens are remembered.
const MAX_KNOWN_LINES: u64 = 16 * 1024;
/// One for the process, since each would cost a workspace more than all else that it has.
static LINE_TOKENS: LazyLock<Cache<String, usize>> = LazyLock::new(|| Cache::new(MAX_KNOWN_LINES));

/// The most matches that count for a file's type or a follow-up.
const CLUE_MATCHES: usize = 5;
/// How far back "do not use X" keeps a follow-up from bringing X in again.
const HEEDED_MESSAGES: usize = 8;

impl Run {
    /// The route with only the skills that the request names.
    pub(crate) async fn route_by_name(&self, request: &Request) -> Result<Route> {
        let Request { message, skills, .. } = request;
        let mut route = Route::new(message);
        for name in skills {
            route.demand(self.skills.require(name).await?)?;
        }
        if let Some(command) = Command::parse(message) {
            match self.skills.find(command.name).await? {
                Some(skill) => route.command(command, skill)?,
                None => Route::check_unknown(command, &*self.skills.catalog().await?)?,
            }
        }
        let mentions = hive_route::mentions(message);
        if !mentions.is_empty() {
            route.mention(&mentions, &*self.skills.catalog().await?);
        }
        Ok(route)
    }

    pub(crate) async fn route(&self, request: &Request) -> Result<Route> {
        let mut route = self.route_by_name(request).await?;
        if route.is_demanded() {
            return Ok(route);
        }
        if self.limits.eager {
            route.choose_all(&*self.skills.catalog().await?);
            return Ok(route);
        }
        let RunLimits { max_activated_skills: cap, shortlist_skills, .. } = self.limits;
        let limit = cap.saturating_add(shortlist_skills).saturating_add(Route::RUNNERS_UP);
        route.choose(self.search(&request.message, limit).await?, cap);

        let is_carried =
            |skill: &Skill| request.carried().iter().any(|it| it.name == *skill.name());
        for clue in Clue::of_files(&request.file_names()) {
            route.follow(&clue, self.search(clue.query(), CLUE_MATCHES).await?, cap, is_carried);
        }
        // A message that finds no skill by itself may be about what came before.
        if route.chosen().is_empty() && route.named().is_empty() {
            for message in request.earlier_messages().take(HEEDED_MESSAGES) {
                route.heed(message);
            }
            let mut clues = Clue::of_follow_up(&request.message, request.earlier_messages());
            clues.extend(Clue::of_files(&self.attachments));
            for clue in clues {
                let matches = self.search(clue.query(), CLUE_MATCHES).await?;
                if route.follow(&clue, matches, cap, is_carried) {
                    break;
                }
            }
        }
        Ok(route)
    }

    async fn search(&self, query: &str, limit: usize) -> Result<Vec<Match>> {
        let mut matches = self.skills.search(query, limit).await?;
        matches.retain(|found| self.pool.lends(found.skill.name()));
        Ok(matches)
    }

    /// The same lines come up in run after run. Only new ones are counted, and off tokio's workers.
    pub(crate) async fn shortlist(&self, candidates: Candidates, is_idle: bool) -> Shortlist {
        let RunLimits { shortlist_skills: skills, shortlist_tokens: tokens, .. } = self.limits;
        let mut has_new = false;
        let shortlist = candidates.shortlist(skills, tokens, is_idle, |line| {
            let known = LINE_TOKENS.get(&line);
            has_new |= known.is_none();
            known.unwrap_or(0)
        });
        if !has_new {
            return shortlist;
        }
        let known = &*LINE_TOKENS;
        let count = move |line: String| known.get_with_by_ref(&line, || count_tokens(&line));
        blocking(move || candidates.shortlist(skills, tokens, is_idle, count)).await
    }
}

impl Request {
    /// The user's, latest first.
    fn earlier_messages(&self) -> impl Iterator<Item = &str> {
        let stored = self.history.iter().flat_map(|history| history.messages.iter().rev());
        let stored =
            stored.filter(|message| matches!(message, Message::User(_))).map(Message::text);
        self.previous_message.as_deref().into_iter().chain(stored)
    }
}
