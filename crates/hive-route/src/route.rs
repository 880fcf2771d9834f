use std::sync::Arc;

use foldhash::HashSet;
use hive_core::text::closest;
use hive_core::{Catalog, Confidence, Error, ErrorKind, Match, Result, Skill, SkillName};

use crate::prompt::Arguments;
use crate::{Candidates, Clue, Command, Exclusions, Language, Overview};

/// A shorter word after a slash is too easily like some skill's name, as `/tmp` is like `temp`.
const MIN_SLIP_BYTES: usize = 5;

/// The skills that a request starts with. The caller looks them up, so that it reads no more of a
/// lazy catalog than the message needs.
#[derive(Debug, Clone, Default)]
pub struct Route {
    named: Vec<Arc<Skill>>,
    chosen: Vec<Arc<Skill>>,
    /// The message, without a leading `/name`.
    arguments: String,
    is_command: bool,
    is_demanded: bool,
    exclusions: Exclusions,
    /// Those of earlier messages, which hold for clues but not for what this message asks.
    earlier_exclusions: Exclusions,
    /// The matches that are not named or chosen, best first.
    rest: Vec<Match>,
    shares_words: bool,
}

impl Route {
    /// By default, the most skills that are active at once.
    pub const MAX_ACTIVATED: usize = 5;
    /// By default, the most tokens in their bodies.
    pub const ACTIVATED_TOKENS: usize = 12_000;
    /// By default, the most skills that a shortlist describes.
    pub const SHORTLIST_SKILLS: usize = 10;
    /// By default, the most tokens in a shortlist.
    pub const SHORTLIST_TOKENS: usize = 800;
    /// How many matches are worth naming, beyond those that are activated or described.
    pub const RUNNERS_UP: usize = 25;

    /// A message for which nothing has been chosen yet.
    pub fn new(message: &str) -> Self {
        let (exclusions, _) = Exclusions::split(message);
        Self { arguments: message.to_owned(), exclusions, ..Self::default() }
    }

    /// Adds a skill that the request names, which then skips the choosing.
    pub fn demand(&mut self, skill: Arc<Skill>) -> Result<()> {
        if !skill.manifest().user_invocable {
            let message = format!("the skill `{}` cannot be asked for by name", skill.name());
            return Err(Error::new(ErrorKind::Refused, message)
                .with_hint("it sets `user-invocable: false`; describe the task instead"));
        }
        self.is_demanded = true;
        self.name(skill);
        Ok(())
    }

    /// The same for the skill behind the message's `/name`.
    pub fn command(&mut self, command: Command<'_>, skill: Arc<Skill>) -> Result<()> {
        self.is_command = true;
        command.arguments.clone_into(&mut self.arguments);
        self.demand(skill)
    }

    /// Refuses a `/name` that finds no skill, if one was meant. Any other is plain text, as in "/tmp is full".
    pub fn check_unknown(Command { name, .. }: Command<'_>, catalog: &Catalog) -> Result<()> {
        let error = catalog.explain_missing(name);
        let names = catalog.skills().map(|skill| skill.name().as_str());
        let is_slip = name.len() >= MIN_SLIP_BYTES && closest(name, names).is_some()
            || name.split_once('@').is_some_and(|(skill, _)| catalog.get(skill).is_some())
            || name.contains(':') && name.split([':', '@']).any(|part| catalog.get(part).is_some());
        if is_slip || error.kind() != ErrorKind::NotFound { Err(error) } else { Ok(()) }
    }

    /// Adds the skills among a message's [`mentions`](crate::mentions). These do not skip the
    /// choosing, since `$name` may be a variable.
    pub fn mention(&mut self, names: &[&str], catalog: &Catalog) {
        for skill in names.iter().filter_map(|name| catalog.get(name)) {
            if skill.manifest().user_invocable && !self.forbids(skill) {
                self.name(Arc::clone(skill));
            }
        }
    }

    /// Whether the request has named its skills, so that no others are to be chosen.
    pub fn is_demanded(&self) -> bool {
        self.is_demanded
    }

    /// Chooses the sure matches for the message, up to `cap` skills with the named ones.
    pub fn choose(&mut self, matches: Vec<Match>, cap: usize) {
        self.shares_words = !matches.is_empty();
        for found in matches {
            if self.has(&found.skill) {
                continue;
            }
            if found.confidence == Confidence::Sure && self.named.len() + self.chosen.len() < cap {
                self.chosen.push(found.skill);
            } else {
                self.rest.push(found);
            }
        }
    }

    /// Keeps the clues that follow from bringing back what an earlier message said not to use.
    pub fn heed(&mut self, earlier_message: &str) {
        self.earlier_exclusions.extend(Exclusions::split(earlier_message).0);
    }

    /// Adds the matches for a clue. Unless a sure one is chosen already, or `is_active`, it chooses
    /// the one that fits the message best. Gives whether there is such a skill now.
    pub fn follow(
        &mut self,
        clue: &Clue,
        mut matches: Vec<Match>,
        cap: usize,
        is_active: impl Fn(&Skill) -> bool,
    ) -> bool {
        self.exclusions.apply(&mut matches);
        self.earlier_exclusions.apply(&mut matches);
        matches.retain(|found| found.confidence >= Confidence::Likely);
        let is_sure = |found: &&Match| clue.may_activate && found.confidence == Confidence::Sure;
        let place = |rest: &[Match], skill: &Skill| {
            rest.iter().position(|other| other.skill.name() == skill.name())
        };
        let mut sure = matches.iter().filter(is_sure).map(|found| &found.skill);
        let best = sure.clone().min_by_key(|skill| place(&self.rest, skill).unwrap_or(usize::MAX));
        let is_served = sure.any(|skill| self.has(skill) || is_active(skill));
        let best =
            best.filter(|_| !is_served && self.named.len() + self.chosen.len() < cap).cloned();
        let is_served = is_served || best.is_some();
        self.chosen.extend(best);

        // Its best two go before the message's own, which it would otherwise never be seen among.
        for mut found in matches.into_iter().take(2).rev() {
            if let Some(at) = place(&self.rest, &found.skill) {
                self.rest.remove(at);
            }
            found.confidence = Confidence::Likely;
            let sure = self.rest.iter().take_while(|it| it.confidence == Confidence::Sure).count();
            self.rest.insert(sure, found);
        }
        is_served
    }

    /// Whether the message says not to use this skill.
    pub fn forbids(&self, skill: &Skill) -> bool {
        self.exclusions.forbids(skill.manifest())
    }

    /// Chooses every skill that a model may use, as eager loading does.
    pub fn choose_all(&mut self, catalog: &Catalog) {
        let is_open = |skill: &&Arc<Skill>| {
            skill.manifest().model_invocable && !self.is_named(skill) && !self.forbids(skill)
        };
        self.chosen = catalog.skills().filter(is_open).cloned().collect();
    }

    /// The skills that the user asked for: in the request's list, with `/name`, or with `$name`.
    pub fn named(&self) -> &[Arc<Skill>] {
        &self.named
    }

    /// The others that were chosen for the message, best first.
    pub fn chosen(&self) -> &[Arc<Skill>] {
        &self.chosen
    }

    /// Those of the named skills: the message, without a leading `/name`.
    pub fn arguments(&self) -> Arguments<'_> {
        Arguments { text: &self.arguments, is_command: self.is_command }
    }

    /// Forgets what was chosen.
    pub fn keep_named(&mut self) {
        self.chosen.clear();
        self.rest.clear();
    }

    /// What is left to shortlist, with the chosen skills that found no room at its top.
    pub fn into_candidates(self, left_out: Vec<Arc<Skill>>, overview: Overview) -> Candidates {
        let mut seen: HashSet<SkillName> = self
            .named
            .iter()
            .chain(&self.chosen)
            .chain(&left_out)
            .map(|it| it.name().clone())
            .collect();
        let (mut likely, mut others) = (left_out, Vec::new());
        for Match { skill, confidence, .. } in &self.rest {
            if seen.insert(skill.name().clone()) {
                let list =
                    if *confidence >= Confidence::Likely { &mut likely } else { &mut others };
                list.push(Arc::clone(skill));
            }
        }
        for skill in overview.skills {
            if seen.insert(skill.name().clone()) && !self.forbids(&skill) {
                others.push(skill);
            }
        }
        let is_foreign = |catalog: &Language| Language::of(&self.arguments) != *catalog;
        let language = overview.language.filter(|it| !self.shares_words || is_foreign(it));
        Candidates { likely, others, unseen: overview.count.saturating_sub(seen.len()), language }
    }

    fn has(&self, skill: &Skill) -> bool {
        self.is_named(skill) || self.chosen.iter().any(|chosen| chosen.name() == skill.name())
    }

    fn name(&mut self, skill: Arc<Skill>) {
        if !self.is_named(&skill) {
            self.named.push(skill);
        }
    }

    fn is_named(&self, skill: &Skill) -> bool {
        self.named.iter().any(|named| named.name() == skill.name())
    }
}
