//! Starts a turn: borrows its skills, and tells the model what is new since the turn before.

use std::collections::HashSet;
use std::sync::Arc;

use hive_core::{CarriedSkill, ErrorKind, History, Message, Result, Skill, SkillName};
use hive_route::{Listing, TokenBudget};

use crate::activation::{Activation, Opened};
use crate::arguments::Arguments;
use crate::route::Route;
use crate::skill_tools::ACTIVATE;
use crate::transcript::{Note, Transcript};
use crate::{Agent, Task, briefing, media};

impl Task {
    /// The messages so far, with nothing yet said of any skill.
    pub(crate) async fn transcript(&self, can_activate: bool) -> Transcript {
        let earlier = self.history.as_ref().map(|it| it.messages.clone()).unwrap_or_default();
        let attachments = media::attach(&self.new_files, &self.events).await;
        // A script that calls `hive chat` for each turn passes the same files each time.
        let (repeated, mut turn): (Vec<_>, Vec<_>) =
            attachments.into_iter().partition(|message| earlier.contains(message));
        turn.push(Message::User(self.message.clone()));
        turn.extend_from_slice(&self.continued);
        let standing = briefing::standing(self.system.as_deref(), can_activate);
        let mut transcript = Transcript::new(standing, earlier, turn);
        transcript.repeated = repeated.into_iter().next();
        transcript
    }

    fn carried(&self) -> &[CarriedSkill] {
        self.history.as_ref().map_or(&[], |history| &history.skills)
    }

    /// The carried skills that nothing in this turn has asked for.
    fn only_carried(&self, route: &Route) -> HashSet<SkillName> {
        let mut names: HashSet<_> = self.carried().iter().map(|skill| skill.name.clone()).collect();
        for skill in route.named().iter().chain(route.chosen()) {
            names.remove(skill.name());
        }
        // A turn that goes on after a client's tool has what the model activated before that.
        for message in &self.continued {
            let Message::Assistant(reply) = message else { continue };
            for call in reply.tool_calls.iter().filter(|call| call.name == ACTIVATE) {
                names.retain(|name| call.arguments["skill"] != name.as_str());
            }
        }
        names
    }

    /// Whether this turn has begun before, and was told then all that it is to be told.
    fn is_resumed(&self) -> bool {
        let has_begun = |history: &History| {
            history
                .briefings
                .iter()
                .any(|briefing| briefing.message >= Some(history.messages.len()))
        };
        !self.continued.is_empty() && self.history.as_ref().is_some_and(has_begun)
    }

    /// Whether the system prompt has been sent before, and so must stay as it is.
    fn is_opened(&self) -> bool {
        self.history.as_ref().is_some_and(|history| !history.briefings.is_empty())
    }
}

impl Agent {
    /// The transcript with this turn's skills in it, and its shortlist.
    pub(crate) async fn start_turn(
        &self,
        task: &Task,
        activation: &Activation,
        mut route: Route,
    ) -> Result<(Transcript, Vec<Listing>)> {
        let mut transcript = task.transcript(!self.limits.eager).await;
        self.recall(task, activation, &mut transcript).await;
        let known = transcript.known();
        *activation.lapsed.lock() = task.only_carried(&route);
        if task.is_resumed() {
            route.keep_named();
        }
        self.activate(task, activation, &mut route, &known).await?;
        let active = activation.carried();
        transcript.mark_active(&active);

        let mut shortlist = route.shortlist(self.limits, active.is_empty());
        shortlist.retain(|line| active.iter().all(|skill| skill.name != *line.skill().name()));
        brief(task, activation, &known, &shortlist, &mut transcript);
        Ok((transcript, shortlist))
    }

    /// Puts back what earlier turns were told. A skill that is gone, or is no longer admitted, stays out.
    async fn recall(&self, task: &Task, activation: &Activation, transcript: &mut Transcript) {
        for briefing in task.history.iter().flat_map(|history| &history.briefings) {
            let Some(note) = transcript.note_at(briefing.message) else { continue };
            note.files.clone_from(&briefing.files);
            note.text.clone_from(&briefing.text);
            for record in &briefing.skills {
                if let Ok(Some(skill)) = self.find(&record.skill).await
                    && let Ok(opened) =
                        activation.read(&skill, Arguments::stored(&record.skill.arguments)).await
                {
                    note.skills.push(activation.show(&opened, record.has_tools));
                }
            }
        }
        if let Some(history) = &task.history {
            transcript.trim_as_before(&history.briefings);
        }
        if transcript.shown().next().is_some() {
            let first = transcript.shown().filter(|shown| shown.record.has_tools);
            activation.freeze_tool_list(first.filter_map(|shown| shown.skill.clone()).collect());
        }
    }

    async fn find(&self, carried: &CarriedSkill) -> Result<Option<Arc<Skill>>> {
        let version = carried.version.as_ref().map(|version| format!("@{version}"));
        self.source.find(&format!("{}{}", carried.name, version.unwrap_or_default())).await
    }

    /// The named skills must all be had. The routed ones come next, and then, as far as there is
    /// room, those of earlier turns. The `known` ones are in the prompt already, and cost no tokens.
    async fn activate(
        &self,
        task: &Task,
        activation: &Activation,
        route: &mut Route,
        known: &[CarriedSkill],
    ) -> Result<()> {
        let mut named = Vec::new();
        for skill in route.named() {
            named.push(activation.open(skill, route.arguments()).await?);
        }
        activation.activate(named)?;

        let mut optional: Vec<(Arc<Skill>, Arguments)> = route
            .chosen()
            .iter()
            .map(|it| (Arc::clone(it), Arguments::message(&activation.arguments)))
            .collect();
        for earlier in task.carried().iter().rev() {
            match self.find(earlier).await {
                Ok(found) => {
                    optional.extend(found.map(|it| (it, Arguments::stored(&earlier.arguments))));
                }
                Err(error) => task.events.warn(error.to_string()),
            }
        }
        let tokens = if self.limits.eager { usize::MAX } else { self.limits.activated_tokens };
        let mut budget = TokenBudget::new(tokens);
        let mut left_out = Vec::new();
        let mut seen: HashSet<_> = activation.names().into_iter().collect();
        for (skill, arguments) in optional {
            if !seen.insert(skill.name().clone()) {
                continue;
            }
            // A follow-up keeps its last skill, however that came past the budget.
            let is_last = task.carried().last().is_some_and(|last| last.name == *skill.name());
            let mut fits = |opened: &Opened| {
                activation.has_room()
                    && (known.contains(&opened.carried) || budget.take(&opened.body) || is_last)
            };
            let activated = match activation.open(&skill, arguments).await {
                Ok(opened) if fits(&opened) => activation.activate(vec![opened]).map(drop),
                Ok(_) => {
                    left_out.push(skill);
                    Ok(())
                }
                Err(error) => Err(error),
            };
            match activated {
                Ok(()) => {}
                // The user did not ask for this skill, so the request can go on without it.
                Err(error) if error.kind() != ErrorKind::Io => task.events.warn(error.to_string()),
                Err(error) => return Err(error),
            }
        }
        route.selection.defer(left_out);
        Ok(())
    }
}

/// Tells the model of the skills that it does not know yet, the shortlist, the files and the schema.
pub(crate) fn brief(
    task: &Task,
    activation: &Activation,
    known: &[CarriedSkill],
    shortlist: &[Listing],
    transcript: &mut Transcript,
) {
    let told: HashSet<&String> = transcript.notes().flat_map(|note| &note.files).collect();
    let mut news = Note {
        skills: activation.shown(),
        files: task.attachments.iter().filter(|name| !told.contains(name)).cloned().collect(),
        text: briefing::shortlist(shortlist),
    };
    news.skills.retain(|shown| !known.contains(&shown.record.skill));

    let active = activation.names();
    let was_active = |name: &SkillName| task.carried().iter().any(|skill| skill.name == *name);
    if known.iter().any(|skill| was_active(&skill.name) != active.contains(&skill.name)) {
        news.text = briefing::join([&briefing::only_active(&active), &news.text]);
    }

    // A schema holds for one answer, so in a conversation it cannot be in the system prompt.
    let request = transcript.request_position();
    let schema = task.output.as_ref().map(briefing::schema).unwrap_or_default();
    let schema_place = request.filter(|_| task.history.is_some());
    let news_place = request.filter(|_| task.is_opened() && activation.can_grow);
    let is_resumed = task.is_resumed() && activation.can_grow;
    if let Some(note) = transcript.note_at(news_place) {
        note.skills.extend(news.skills);
        note.files.extend(news.files);
        if !is_resumed {
            note.text = news.text;
        }
    }
    if let Some(note) = transcript.note_at(schema_place).filter(|_| !is_resumed) {
        note.text = briefing::join([&note.text, &schema]);
    }
}
