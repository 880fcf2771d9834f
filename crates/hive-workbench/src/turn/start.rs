//! Starts a turn: borrows its skills, and tells the model what is new since the turn before.

use std::collections::HashSet;
use std::sync::Arc;

use hive_core::{CarriedSkill, ErrorKind, History, Message, Result, Skill, SkillName, SkillSource};
use hive_io::blocking;
use hive_route::prompt::{self, ACTIVATE, Arguments};
use hive_route::{Note, Overview, Route, TokenBudget, Transcript};

use super::Turn;
use crate::activation::{Activation, Opened};
use crate::request::Offer;
use crate::run::Run;
use crate::toolbox::Toolbox;
use crate::{Request, media};

impl Turn {
    /// Routes a message and borrows its skills. An agent skill that is named alone starts directly.
    pub(crate) async fn start(
        run: &Arc<Run>,
        request: Arc<Request>,
        toolbox: Arc<Toolbox>,
    ) -> Result<Self> {
        let mut route = run.route(&request).await?;
        let mut turn = Self::idle(run, Arc::clone(&request), Arc::clone(&toolbox));
        if let [skill] = route.named()
            && skill.manifest().settings.agent
        {
            return turn.for_own_skill(skill, route.arguments()).await;
        }
        turn.activation.arguments = route.arguments().text().into();
        turn.activation.delegates = run.limits.max_call_depth > 0;
        turn.activation.can_grow = !run.limits.eager || request.history.is_some();
        turn.add_messages(!run.limits.eager).await;
        turn.recall().await;
        let known = turn.transcript.known();
        *turn.activation.lapsed.lock() = request.only_carried(&route);
        if request.is_resumed() {
            route.keep_named();
        }
        let left_out = turn.activate_route(&route, &known).await?;
        let active = turn.activation.carried();
        turn.transcript.mark_active(&active);

        let is_open = !route.is_demanded() && !run.limits.eager && !request.is_resumed();
        let overview = if is_open { run.skills.overview().await? } else { Overview::default() };
        let mut candidates = route.into_candidates(left_out, overview);
        candidates.remove(|name| active.iter().any(|skill| skill.name == *name));
        turn.shortlist = run.shortlist(candidates, active.is_empty()).await;
        turn.brief(&known);
        Ok(turn)
    }

    /// Makes an idle turn that of a skill's own agent. It sees the conversation, but no other skill.
    pub(crate) async fn for_own_skill(
        mut self,
        skill: &Arc<Skill>,
        arguments: Arguments<'_>,
    ) -> Result<Self> {
        self.activation.arguments = arguments.text().into();
        self.activation.ensure(skill, arguments).await?;
        self.own_skill = Some(Arc::clone(skill));
        self.add_messages(false).await;
        self.brief(&[]);
        Ok(self)
    }

    /// The messages so far, with nothing yet said of any skill.
    async fn add_messages(&mut self, can_activate: bool) {
        let request = &self.request;
        let mut earlier =
            request.history.as_ref().map(|history| history.messages.clone()).unwrap_or_default();
        let attachments = media::attach(&request.files, self.events()).await;
        // A script that calls `hive chat` for each turn passes the same files each time.
        let (repeated, mut messages): (Vec<_>, Vec<_>) =
            attachments.into_iter().partition(|message| earlier.contains(message));
        messages.push(Message::User(request.message.clone()));
        messages.extend_from_slice(&request.continued);
        for message in earlier.iter_mut().chain(&mut messages) {
            // The reply of a client's tool has not been through Hive yet.
            if let Message::Tool(_, reply) = message
                && reply.media.iter().any(|media| !media.is_checked())
            {
                *reply = media::check_reply(reply.clone()).await;
            }
        }
        let own = self.run().system_prompt.as_deref();
        let standing = match own {
            Some(own) if request.offer == Offer::Nothing => own.to_owned(),
            _ => prompt::standing(own, can_activate),
        };
        self.transcript = Transcript::new(standing, earlier, messages);
        self.transcript.repeated = repeated.into_iter().next();
    }

    /// Puts back what earlier turns were told. A skill that is gone, or is no longer admitted, stays out.
    async fn recall(&mut self) {
        let Self { request, activation, transcript, .. } = self;
        let Some(history) = &request.history else { return };
        for briefing in &history.briefings {
            let Some(note) = transcript.note_at(briefing.message) else { continue };
            note.files.clone_from(&briefing.files);
            note.text.clone_from(&briefing.text);
            for record in &briefing.skills {
                if let Ok(Some(skill)) = find(activation, &record.skill).await
                    && let Ok(opened) =
                        activation.read(&skill, Arguments::stored(&record.skill.arguments)).await
                {
                    note.skills.push(activation.show(&opened, record.has_tools));
                }
            }
        }
        transcript.trim_as_before(&history.briefings);
        if transcript.shown().next().is_some() {
            let first = transcript.shown().filter(|shown| shown.record.has_tools);
            activation.freeze_tool_list(first.filter_map(|shown| shown.skill.clone()).collect());
        }
    }

    /// The named skills must all be had. The routed ones come next, and then, as far as there is
    /// room, those of earlier turns. The `known` ones are in the prompt already, and cost no tokens.
    /// Gives those that found no room.
    async fn activate_route(
        &self,
        route: &Route,
        known: &[CarriedSkill],
    ) -> Result<Vec<Arc<Skill>>> {
        let Self { request, activation, .. } = self;
        let mut named = Vec::new();
        for skill in route.named() {
            named.push(activation.open(skill, route.arguments()).await?);
        }
        activation.activate(named)?;

        let message = Arguments::message(&activation.arguments);
        let mut optional: Vec<_> =
            route.chosen().iter().map(|skill| (Arc::clone(skill), message)).collect();
        for earlier in request.carried().iter().rev() {
            match find(activation, earlier).await {
                Ok(Some(skill)) if route.forbids(&skill) => {}
                Ok(Some(skill)) => optional.push((skill, Arguments::stored(&earlier.arguments))),
                Ok(None) => self.events().warn(format!(
                    "the skill `{}`, from an earlier turn, is no longer there",
                    earlier.name
                )),
                Err(error) => self.events().warn(error.to_string()),
            }
        }
        let limits = self.run().limits;
        let mut budget =
            TokenBudget::new(if limits.eager { usize::MAX } else { limits.activated_tokens });
        let mut left_out = Vec::new();
        let mut seen: HashSet<_> = activation.names().into_iter().collect();
        for (skill, arguments) in optional {
            if !seen.insert(skill.name().clone()) {
                continue;
            }
            // A follow-up keeps its last skill, however that came past the budget.
            let is_last = request.carried().last().is_some_and(|last| last.name == *skill.name());
            let activated = async {
                let opened = activation.open(&skill, arguments).await?;
                let fits = activation.has_room()
                    && (known.contains(&opened.carried)
                        || spend(&mut budget, &opened).await
                        || is_last);
                if fits { activation.activate(vec![opened]).map(|_| true) } else { Ok(false) }
            };
            match activated.await {
                Ok(true) => {}
                Ok(false) => left_out.push(skill),
                // The user did not ask for this skill, so the request can go on without it.
                Err(error) if error.kind() != ErrorKind::Io => {
                    self.events().warn(error.to_string());
                }
                Err(error) => return Err(error),
            }
        }
        Ok(left_out)
    }

    /// Tells the model of the skills that it does not know yet, the shortlist, the files and the schema.
    fn brief(&mut self, known: &[CarriedSkill]) {
        let Self { request, activation, transcript, shortlist, .. } = self;
        let told: HashSet<&String> = transcript.notes().flat_map(|note| &note.files).collect();
        let attachments = activation.run.attachments.iter();
        let mut news = Note {
            skills: activation.shown(),
            files: attachments.filter(|name| !told.contains(name)).cloned().collect(),
            text: shortlist.text_after(transcript.notes().next().map_or("", |first| &first.text)),
        };
        news.skills.retain(|shown| !known.contains(&shown.record.skill));

        let active = activation.names();
        let was_active =
            |name: &SkillName| request.carried().iter().any(|skill| skill.name == *name);
        if known.iter().any(|skill| was_active(&skill.name) != active.contains(&skill.name)) {
            news.text = prompt::join([&prompt::only_active(&active), &news.text]);
        }

        // A schema holds for one answer, so in a conversation it cannot be in the system prompt.
        let position = transcript.request_position();
        let schema = request.output_schema.as_ref().map(prompt::schema).unwrap_or_default();
        let schema_place = position.filter(|_| request.history.is_some());
        let news_place = position.filter(|_| request.is_opened() && activation.can_grow);
        let is_resumed = request.is_resumed() && activation.can_grow;
        if let Some(note) = transcript.note_at(news_place) {
            note.skills.extend(news.skills);
            note.files.extend(news.files);
            if !is_resumed {
                note.text = news.text;
            }
        }
        if let Some(note) = transcript.note_at(schema_place).filter(|_| !is_resumed) {
            note.text = prompt::join([&note.text, &schema]);
        }
    }
}

async fn find(activation: &Activation, carried: &CarriedSkill) -> Result<Option<Arc<Skill>>> {
    let version = carried.version.as_ref().map(|version| format!("@{version}"));
    activation.run.skills.find(&format!("{}{}", carried.name, version.unwrap_or_default())).await
}

/// Takes a skill's tokens from the budget, if there are that many left.
async fn spend(budget: &mut TokenBudget, opened: &Opened) -> bool {
    if budget.surely_fits(&opened.body) {
        return budget.take(&opened.body);
    }
    let (mut rest, body) = (budget.clone(), opened.body.clone());
    let fits;
    (fits, *budget) = blocking(move || (rest.take(&body), rest)).await;
    fits
}

impl Request {
    pub(crate) fn carried(&self) -> &[CarriedSkill] {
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
