//! The tools that Hive's own loop offers, and their calls.

use std::sync::Arc;

use hive_core::{Error, ErrorKind, Event, Result, Schema, ToolCall, ToolReply, ToolSpec, ToolUse};
use tracing::Instrument;

use super::Turn;
use crate::delegation::CallSkill;
use crate::disallowed::Disallowed;
use crate::request::Offer;
use crate::tool_list::ToolList;
use crate::{Request, media, skill_tools};

impl Turn {
    /// The tools on offer now. They grow when the first skill becomes active.
    pub fn tools(&self) -> Vec<ToolSpec> {
        let own = self.tool_list().into_specs().into_iter();
        let all = own
            .filter(|it| !self.is_client_tool(&it.name))
            .chain(self.request.client_tools.clone());
        let disallowed = self.disallowed();
        all.filter(|tool| !disallowed.removes(&tool.name)).collect()
    }

    /// What this turn's skills, and those that wait for this agent, take from the model.
    pub(crate) fn disallowed(&self) -> Disallowed {
        let mut disallowed = self.caller.disallowed.clone();
        for skill in self.activation.skills() {
            if !self.activation.lapsed.lock().contains(skill.name()) {
                disallowed.add(&skill);
            }
        }
        disallowed
    }

    /// Whether the host's client runs this tool. Such a tool hides one of the same name, since the client's prompt speaks of its own.
    pub(crate) fn is_client_tool(&self, tool: &str) -> bool {
        self.request.client_tools.iter().any(|it| it.name == tool)
            && !self.disallowed().removes(tool)
    }

    /// Whether a call goes back to the client. The model first has to mend one that a strict tool refuses.
    pub fn is_for_client(&self, call: &ToolCall) -> bool {
        self.is_client_tool(&call.name) && self.check_strictly(call).is_ok()
    }

    /// Not every provider obeys a choice of tool, or a tool's schema.
    fn check_strictly(&self, call: &ToolCall) -> Result<()> {
        if self.forbids_tools() {
            return Err(Error::new(
                ErrorKind::Refused,
                "no tool may be called now; answer in words",
            ));
        }
        let Request { client_tools, strict_tools, .. } = &*self.request;
        let is_it = |tool: &&ToolSpec| tool.name == call.name && strict_tools.contains(&tool.name);
        let schema =
            client_tools.iter().find(is_it).and_then(|tool| Schema::new(&tool.parameters).ok());
        let checked = schema.map_or(Ok(()), |schema| schema.check(&call.arguments));
        checked.map_err(|fault| Error::new(ErrorKind::InvalidInput, fault.message()))
    }

    /// Runs the tool that a call names. A wrong name or wrong arguments are a reply for the model.
    pub async fn call(&self, call: &ToolCall) -> Result<ToolReply> {
        self.report(call, self.dispatch(call, self.tool_list())).await
    }

    /// For each of these calls, whether it may overlap with others.
    pub fn are_parallel(&self, calls: &[ToolCall]) -> Vec<bool> {
        let tools = if calls.len() > 1 { self.tool_list() } else { ToolList::default() };
        let is_parallel =
            |call: &ToolCall| tools.get(&call.name).is_some_and(|listed| listed.tool.is_parallel());
        calls.iter().map(is_parallel).collect()
    }

    /// Puts a call's events and span around the work that answers it.
    pub(crate) async fn report(
        &self,
        call: &ToolCall,
        work: impl Future<Output = Result<ToolReply>>,
    ) -> Result<ToolReply> {
        let span = tracing::info_span!(
            "execute_tool",
            otel.name = tracing::field::Empty,
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = tracing::field::Empty,
            gen_ai.tool.call.id = call.id,
        );
        self.events().emit(Event::ToolStarted(call.clone()));
        let reply = work.instrument(span).await?;
        let reply = media::check_reply(reply).await;
        self.events().emit(Event::ToolFinished(ToolUse::new(call.clone(), reply.clone())));
        Ok(reply)
    }

    fn tool_list(&self) -> ToolList {
        let activation = &self.activation;
        let (toolbox, limits) = (&*activation.toolbox, self.run().limits);
        let (active, first) = (activation.skills(), activation.first_skills());
        let is_grown = activation.can_grow && first.is_some();
        let is_open = self.own_skill.is_none() && !limits.eager;
        let call_skill = CallSkill::new(self, &active);
        let may_delegate = call_skill.is_wanted && limits.max_call_depth > 0;
        let offers_delegation = may_delegate || is_grown && limits.max_call_depth > 0;

        let mut list = ToolList::default();
        if self.request.offer == Offer::Nothing {
            return list;
        }
        if is_open || offers_delegation {
            list.add(skill_tools::search(activation), true);
        }
        if is_open {
            list.add(skill_tools::activate(activation), true);
        }
        if self.request.offer == Offer::Activation {
            return list;
        }
        let usable = toolbox.tools(&active);
        if is_grown {
            let usable: Vec<String> = usable.iter().map(|tool| tool.spec().name).collect();
            for tool in toolbox.all_tools(&active) {
                let is_usable = usable.contains(&tool.spec().name);
                list.add(tool, is_usable);
            }
        } else {
            for tool in usable {
                list.add(tool, true);
            }
        }
        for skill in first.unwrap_or_default() {
            // Only what was borrowed in this turn may run.
            let borrowed = active.iter().find(|it| it.name() == skill.name());
            list.add_intents(toolbox, borrowed.unwrap_or(skill), borrowed.is_some());
        }
        if is_grown && toolbox.has_intents() {
            list.add(skill_tools::run_intent(activation), true);
        }
        if offers_delegation {
            list.add(Arc::new(call_skill), may_delegate);
        }
        list
    }

    pub(crate) async fn dispatch(&self, call: &ToolCall, mut list: ToolList) -> Result<ToolReply> {
        let active = self.activation.skills();
        let allowed = self.disallowed().check(&call.name, &call.arguments, &active);
        if let Err(refusal) = allowed.and_then(|()| self.check_strictly(call)) {
            return ToolReply::from_error(refusal);
        }
        if list.get(&call.name).is_none() && self.request.offer == Offer::Everything {
            // Models also call a later skill's intent as if it were a tool of its own.
            let skills = self.activation.skills().into_iter();
            let mut intents = skills.map(|it| ToolList::intents_of(&self.activation.toolbox, &it));
            list = intents.rfind(|intents| intents.get(&call.name).is_some()).unwrap_or(list);
        }
        let Some(tool) = list.get(&call.name) else {
            return ToolReply::from_error(Error::unknown("tool", &call.name, list.names()));
        };
        // Only now is the name known not to be the model's own text.
        tracing::Span::current()
            .record("gen_ai.tool.name", &call.name)
            .record("otel.name", format!("execute_tool {}", call.name));
        // Both before and after, since a delegate may start or end in between.
        let count_change = || self.caller.count_change(&call.name);
        count_change();
        tool.call(&call.arguments).await.inspect(|_| count_change())
    }
}
