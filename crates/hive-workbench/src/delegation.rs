//! `call_skill`: one agent hands a task to another, which gets a turn of its own.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hive_core::{
    Admitted, Delegation, Error, ErrorKind, Event, Events, Result, Skill, SkillName, Tool,
    ToolReply, ToolSpec, async_trait,
};
use hive_route::prompt::Arguments;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::disallowed::Disallowed;
use crate::run::Run;
use crate::toolbox::Toolbox;
use crate::{Request, Turn, skill_tools};

const NAME: &str = "call_skill";
/// The tools that change no file. A delegate's own calls are counted one by one.
const READING_TOOLS: &[&str] =
    &["activate_skill", NAME, "list_skill_files", "read_file", "read_resource", "search_skills"];

/// A skill, a whole message, and the restricted callers, under whose policy the answer is found.
type Question = (SkillName, String, BTreeSet<SkillName>);

struct Answer {
    text: String,
    /// The count of changes when the question was asked. The answer holds only while that stands.
    changes: usize,
}

/// The calls that the agents of one message have made, which no other run sees.
#[derive(Default)]
struct Calls {
    count: AtomicUsize,
    /// Counts the calls that may have changed a file.
    changes: AtomicUsize,
    answers: Mutex<HashMap<Question, Answer>>,
}

/// One agent's place in its tree. The default is the top.
#[derive(Default)]
pub(crate) struct Caller {
    calls: Arc<Calls>,
    pub(crate) depth: usize,
    /// The skills that wait for this agent.
    ancestors: Vec<Arc<Skill>>,
    /// What its callers may not use.
    pub(crate) disallowed: Disallowed,
    /// Equal calls of one turn take turns, so that the second finds the first's answer. Calls of
    /// different agents do not, since each might be waiting for the other.
    asking: Mutex<HashMap<Question, Arc<tokio::sync::Mutex<()>>>>,
}

impl Caller {
    pub(crate) fn count_change(&self, tool: &str) {
        if !READING_TOOLS.contains(&tool) {
            self.calls.changes.fetch_add(1, Ordering::Relaxed);
        }
    }
}

pub(crate) struct CallSkill {
    run: Arc<Run>,
    caller: Arc<Caller>,
    toolbox: Arc<Toolbox>,
    /// The active skills that delegate. A delegate gets no more than they have.
    delegators: Vec<Admitted>,
    disallowed: Disallowed,
    /// Whether an active skill is an agent or names this tool, or an agent has been introduced.
    pub(crate) is_wanted: bool,
}

impl CallSkill {
    pub(crate) fn new(turn: &Turn, active: &[Admitted]) -> Self {
        let delegates =
            |it: &&Admitted| it.skill().manifest().settings.agent || it.body().contains(NAME);
        let delegators: Vec<_> = active.iter().filter(delegates).cloned().collect();
        Self {
            run: Arc::clone(turn.run()),
            caller: Arc::clone(&turn.caller),
            toolbox: Arc::clone(&turn.activation.toolbox),
            is_wanted: !delegators.is_empty() || turn.activation.introduces_agents(),
            delegators,
            disallowed: turn.disallowed(),
        }
    }

    /// The skills that would wait for a call of this one, unless it must be refused.
    fn check(&self, skill: &SkillName) -> Result<Vec<Arc<Skill>>> {
        let refuse = |message| {
            Err(Error::new(ErrorKind::Refused, message).with_hint("do the task yourself"))
        };
        // Of several active skills, any but the one that is called may be the caller.
        let is_alone = self.delegators.len() == 1;
        let own = self.delegators.iter().filter(|it| is_alone || it.name() != skill);
        let waiting: Vec<Arc<Skill>> =
            self.caller.ancestors.iter().chain(own.map(|skill| skill.skill())).cloned().collect();
        let names = waiting.iter().map(|it| it.name());
        if names.clone().any(|it| it == skill) {
            let path: Vec<&str> = names.chain([skill]).map(SkillName::as_str).collect();
            return refuse(format!("this call would be a cycle: {}", path.join(" → ")));
        }
        match self.run.limits.max_call_depth {
            most if self.caller.depth >= most => {
                refuse(format!("calls may nest to a depth of {most}, and no further"))
            }
            _ => Ok(waiting),
        }
    }

    async fn start(
        &self,
        skill: &Arc<Skill>,
        message: &str,
        call: &Delegation,
        ancestors: Vec<Arc<Skill>>,
    ) -> Result<Turn> {
        self.run.agent()?;
        let (outer, wrapper) = (self.run.events.clone(), call.clone());
        let events = Events::new(move |inner| {
            outer.emit(Event::Delegated { call: wrapper.clone(), inner: inner.into() });
        });
        let toolbox = self.toolbox.for_delegate(&self.delegators, events).await?;
        let caller = Caller {
            calls: Arc::clone(&self.caller.calls),
            depth: call.depth,
            ancestors,
            disallowed: self.disallowed.clone(),
            asking: Mutex::default(),
        };
        let mut turn = Turn::idle(&self.run, Arc::new(Request::new(message)), toolbox);
        turn.caller = Arc::new(caller);
        turn.for_own_skill(skill, Arguments::message(message)).await
    }

    /// The skill, and those that would wait for it.
    async fn find(&self, name: &str) -> Result<(Arc<Skill>, Vec<Arc<Skill>>)> {
        let skill = skill_tools::invocable(&*self.run.skills, name).await?;
        let ancestors = self.check(skill.name())?;
        Ok((skill, ancestors))
    }
}

/// A delegate that cannot start is feedback for its caller. An error while it runs ends the run.
async fn delegate(turn: Result<Turn>, skill: &SkillName) -> Result<ToolReply> {
    let outcome = match turn {
        Ok(turn) => turn.answer().await?,
        Err(error) => return ToolReply::from_error(error),
    };
    Ok(if outcome.is_answered() {
        ToolReply::success(outcome.text())
    } else {
        ToolReply::failure(format!("Error: `{skill}` did not finish. {}", outcome.text()))
    })
}

#[async_trait]
impl Tool for CallSkill {
    fn spec(&self) -> ToolSpec {
        let message = json!({ "type": "string", "minLength": 1, "description": "the whole task; the skill sees nothing else" });
        let properties = json!({ "skill": { "type": "string" }, "message": message });
        let parameters =
            json!({ "type": "object", "properties": properties, "required": ["skill", "message"] });
        ToolSpec::new(NAME, "Hand a task to another skill, where a skill says to.", parameters)
    }

    fn is_parallel(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value) -> Result<ToolReply> {
        let [name, message] =
            ["skill", "message"].map(|key| arguments[key].as_str().unwrap_or_default());
        let Caller { calls, depth, asking, .. } = &*self.caller;
        let (skill, ancestors) = match self.find(name).await {
            Ok(found) => found,
            Err(error) => return ToolReply::from_error(error),
        };
        let restricted = ancestors.iter().filter(|it| it.manifest().is_restricted());
        let policy = restricted.map(|it| it.name().clone()).collect();
        let question = (skill.name().clone(), message.to_owned(), policy);
        let turn = Arc::clone(asking.lock().entry(question.clone()).or_default());
        let _turn = turn.lock().await;

        let sequence = calls.count.fetch_add(1, Ordering::Relaxed) + 1;
        let most = self.run.limits.max_skill_calls;
        if sequence > most {
            return ToolReply::from_error(Error::new(
                ErrorKind::Refused,
                format!("a run may call skills {most} times, and no more"),
            ));
        }
        let changes = calls.changes.load(Ordering::Relaxed);
        let is_current = |answer: &&Answer| answer.changes == changes;
        let known =
            calls.answers.lock().get(&question).filter(is_current).map(|it| it.text.clone());
        let call = Delegation::new(sequence, depth + 1, skill.name().clone(), known.is_some());
        self.run.events.emit(Event::SkillCalled(call.clone()));
        let reply = match known {
            Some(answer) => Ok(ToolReply::success(answer)),
            None => {
                delegate(self.start(&skill, message, &call, ancestors).await, skill.name()).await
            }
        };
        let answer = reply.as_ref().ok().filter(|it| !it.failed);
        calls
            .answers
            .lock()
            .extend(answer.map(|it| (question, Answer { text: it.text.clone(), changes })));
        self.run.events.emit(Event::SkillReturned { call, failed: answer.is_none() });
        reply
    }
}
