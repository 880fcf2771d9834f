//! `call_skill`: one agent hands a task to another, which is assembled for it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hive_core::{
    ActiveSkill, Delegation, Ending, Error, ErrorKind, Event, Events, Mode, ModelSettings, Outcome,
    Prompt, Reply, Result, Skill, SkillName, Tool, ToolReply, ToolSpec, Toolbox, Usage,
    async_trait,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::arguments::Arguments;
use crate::disallowed::Disallowed;
use crate::{Agent, Assembly, Task, skill_tools};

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

/// What the agents of one run share, and no other run sees.
pub(crate) struct RunState {
    pub(crate) agent: Agent,
    pub(crate) events: Events,
    streamed: bool,
    settings: ModelSettings,
    system: Option<String>,
    attachments: Vec<String>,
    calls: AtomicUsize,
    /// Counts the calls that may have changed a file.
    changes: AtomicUsize,
    answers: Mutex<HashMap<Question, Answer>>,
    /// What providers have reported, and what counts against the budget.
    spending: Mutex<(Usage, u64)>,
}

/// One agent's place in its tree.
pub(crate) struct Caller {
    pub(crate) run_state: Arc<RunState>,
    depth: usize,
    /// The skills that wait for this agent.
    ancestors: Vec<Arc<Skill>>,
    /// What its callers may not use.
    pub(crate) disallowed: Disallowed,
    /// Equal calls of one turn take turns, so that the second finds the first's answer. Calls of
    /// different agents do not, since each might be waiting for the other.
    asking: Mutex<HashMap<Question, Arc<tokio::sync::Mutex<()>>>>,
}

impl RunState {
    pub(crate) fn new(agent: &Agent, task: &Task) -> Arc<Self> {
        let (calls, answers, spending) = Default::default();
        let (events, system, attachments) =
            (task.events.clone(), task.system.clone(), task.attachments.clone());
        Arc::new(Self {
            agent: agent.clone(),
            events,
            streamed: task.streamed,
            settings: task.settings,
            system,
            attachments,
            calls,
            changes: AtomicUsize::new(0),
            answers,
            spending,
        })
    }

    pub(crate) fn count_change(&self, tool: &str) {
        if !READING_TOOLS.contains(&tool) {
            self.changes.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub(crate) fn usage(&self) -> Usage {
        self.spending.lock().0
    }

    /// Sets a prompt's tokens aside before it is sent, so that parallel agents share the budget.
    pub(crate) fn reserve(&self, prompt: &Prompt) -> Result<u64, Box<Outcome>> {
        let Some(budget) = self.agent.limits.max_run_tokens else { return Ok(0) };
        let size = hive_route::prompt_tokens(prompt) as u64;
        let (_, spent) = &mut *self.spending.lock();
        if spent.saturating_add(size) > budget {
            let text = format!("The next step would pass the budget of {budget} tokens.");
            return Err(Outcome::new(Mode::Model, Ending::OutOfTokens, text).into());
        }
        *spent += size;
        Ok(size)
    }

    /// Where a provider reports no usage, the reservation stands.
    pub(crate) fn settle(&self, reserved: u64, reply: Option<&Reply>) {
        let (usage, spent) = &mut *self.spending.lock();
        let cost = reply.map(|it| it.usage).unwrap_or_default();
        *usage += cost;
        if reply.is_none() || cost.total_tokens > 0 {
            *spent = (*spent - reserved).saturating_add(cost.total_tokens);
        }
    }
}

impl Caller {
    pub(crate) fn root(run_state: Arc<RunState>) -> Arc<Self> {
        Arc::new(Self {
            run_state,
            depth: 0,
            ancestors: Vec::new(),
            disallowed: Disallowed::default(),
            asking: Mutex::default(),
        })
    }
}

pub(crate) struct CallSkill {
    caller: Arc<Caller>,
    toolbox: Arc<dyn Toolbox>,
    /// The active skills that delegate. A delegate gets no more than they have.
    delegators: Vec<ActiveSkill>,
    disallowed: Disallowed,
    /// Whether an active skill is an agent or names this tool, or an agent has been introduced.
    pub(crate) is_wanted: bool,
}

impl CallSkill {
    pub(crate) fn new(assembly: &Assembly, active: &[ActiveSkill]) -> Self {
        let delegates =
            |it: &&ActiveSkill| it.skill().manifest().settings.agent || it.body().contains(NAME);
        let delegators: Vec<_> = active.iter().filter(delegates).cloned().collect();
        Self {
            caller: Arc::clone(&assembly.caller),
            toolbox: Arc::clone(&assembly.task.toolbox),
            is_wanted: !delegators.is_empty() || assembly.activation.introduces_agents(),
            delegators,
            disallowed: assembly.disallowed(),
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
            self.caller.ancestors.iter().chain(own.map(ActiveSkill::skill)).cloned().collect();
        let names = waiting.iter().map(|it| it.name());
        if names.clone().any(|it| it == skill) {
            let path: Vec<&str> = names.chain([skill]).map(SkillName::as_str).collect();
            return refuse(format!("this call would be a cycle: {}", path.join(" → ")));
        }
        match self.caller.run_state.agent.limits.max_call_depth {
            most if self.caller.depth >= most => {
                refuse(format!("calls may nest to a depth of {most}, and no further"))
            }
            _ => Ok(waiting),
        }
    }

    async fn assemble(
        &self,
        skill: &Arc<Skill>,
        message: &str,
        call: &Delegation,
        ancestors: Vec<Arc<Skill>>,
    ) -> Result<Assembly> {
        let run_state = Arc::clone(&self.caller.run_state);
        let (run, wrapper) = (run_state.events.clone(), call.clone());
        let events = Events::new(move |inner| {
            run.emit(Event::Delegated { call: wrapper.clone(), inner: inner.into() });
        });
        let mut task =
            Task::new(message, self.toolbox.for_delegate(&self.delegators, events.clone()).await?);
        (task.events, task.streamed, task.settings) =
            (events, run_state.streamed, run_state.settings);
        (task.system, task.attachments) = (run_state.system.clone(), run_state.attachments.clone());
        let caller = Arc::new(Caller {
            run_state,
            depth: call.depth,
            ancestors,
            disallowed: self.disallowed.clone(),
            asking: Mutex::default(),
        });

        let assembly = Assembly::of_skill(caller, task, skill, Arguments::message(message)).await?;
        assembly.model()?;
        Ok(assembly)
    }

    /// The skill, and those that would wait for it.
    async fn find(&self, name: &str) -> Result<(Arc<Skill>, Vec<Arc<Skill>>)> {
        let skill = skill_tools::invocable(&*self.caller.run_state.agent.source, name).await?;
        let ancestors = self.check(skill.name())?;
        Ok((skill, ancestors))
    }
}

/// A delegate that cannot start is feedback for its caller. An error while it runs ends the run.
async fn delegate(assembly: Result<Assembly>, skill: &SkillName) -> Result<ToolReply> {
    let outcome = match assembly {
        Ok(assembly) => assembly.run().await?,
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
        let Caller { run_state, depth, asking, .. } = &*self.caller;
        let (skill, ancestors) = match self.find(name).await {
            Ok(found) => found,
            Err(error) => return ToolReply::from_error(error),
        };
        let restricted = ancestors.iter().filter(|it| it.manifest().is_restricted());
        let policy = restricted.map(|it| it.name().clone()).collect();
        let question = (skill.name().clone(), message.to_owned(), policy);
        let turn = Arc::clone(asking.lock().entry(question.clone()).or_default());
        let _turn = turn.lock().await;

        let (sequence, most) = (
            run_state.calls.fetch_add(1, Ordering::Relaxed) + 1,
            run_state.agent.limits.max_skill_calls,
        );
        if sequence > most {
            return ToolReply::from_error(Error::new(
                ErrorKind::Refused,
                format!("a run may call skills {most} times, and no more"),
            ));
        }
        let changes = run_state.changes.load(Ordering::Relaxed);
        let is_current = |answer: &&Answer| answer.changes == changes;
        let known =
            run_state.answers.lock().get(&question).filter(is_current).map(|it| it.text.clone());
        let call = Delegation::new(sequence, depth + 1, skill.name().clone(), known.is_some());
        run_state.events.emit(Event::SkillCalled(call.clone()));
        let reply = match known {
            Some(answer) => Ok(ToolReply::success(answer)),
            None => {
                delegate(self.assemble(&skill, message, &call, ancestors).await, skill.name()).await
            }
        };
        let answer = reply.as_ref().ok().filter(|it| !it.failed);
        run_state
            .answers
            .lock()
            .extend(answer.map(|it| (question, Answer { text: it.text.clone(), changes })));
        run_state.events.emit(Event::SkillReturned { call, failed: answer.is_none() });
        reply
    }
}
