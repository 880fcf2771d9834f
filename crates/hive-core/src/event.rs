use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::{Outcome, SkillName, ToolCall, ToolUse, Usage};

/// Something that happened in a run. Variants may be added, but none gains a field.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A skill's body went before the model, or its intent was picked.
    SkillActivated {
        /// The skill.
        skill: SkillName,
    },
    /// The model wrote more of its answer.
    Text {
        /// The new part.
        text: String,
    },
    /// A tool is about to run.
    ToolStarted(ToolCall),
    /// An `effectful` intent is about to run, so from here on the run is not safe to repeat.
    EffectStarted {
        /// Its skill.
        skill: SkillName,
        /// Its name.
        intent: String,
    },
    /// A tool has run.
    ToolFinished(ToolUse),
    /// Something that can take a while comes before a script.
    Preparing {
        /// What it is, as in "installing rich with uv".
        step: String,
    },
    /// Long work has come further. The last such event for a step has `done` equal to `total`.
    Progress {
        /// What it is, as in "embedding the skills".
        step: String,
        /// How many bytes are done.
        done: u64,
        /// Out of how many.
        total: u64,
    },
    /// A running script printed more. These events stop after the first 256 KiB of a stream.
    ScriptOutput {
        /// The script's skill.
        skill: SkillName,
        /// Where it printed.
        stream: OutputStream,
        /// The new part, with the granted secrets masked.
        text: String,
    },
    /// A script was ended for passing a limit or making a forbidden system call.
    ScriptStopped {
        /// The script's skill.
        skill: SkillName,
        /// The limit or the call.
        reason: String,
    },
    /// A skill's script, intent, tool or delegated task has ended. Its health comes from these.
    SkillUsed {
        /// The skill.
        skill: SkillName,
        /// How that went.
        conduct: UseResult,
    },
    /// A skill kept failing, and is lent to no run for a while.
    SkillRetired {
        /// The skill.
        skill: SkillName,
        /// What it did.
        reason: String,
    },
    /// An agent has handed a task to a skill.
    SkillCalled(Delegation),
    /// That skill has answered, or failed to.
    SkillReturned {
        /// The call.
        #[serde(flatten)]
        call: Delegation,
        /// Whether there is no answer.
        failed: bool,
    },
    /// Something happened in a delegate. Its text is no part of the run's answer.
    Delegated {
        /// The call that the delegate serves.
        call: Delegation,
        /// What happened. It is never another of this kind.
        inner: Box<Event>,
    },
    /// A model's call failed, and is tried again or with the fallback.
    Retrying {
        /// The failure.
        reason: String,
    },
    /// The run goes on, but the user should know this.
    Warning {
        /// What happened, and what to do.
        message: String,
    },
    /// Tokens were used that no outcome will count: by a plan, or by a run that ends in an error.
    Spent(Usage),
    /// A script or command that the model ran has ended. Only a request with a shell of its own gets this.
    ScriptEnded {
        /// What it printed.
        stdout: String,
        /// Its errors, and Hive's hints.
        stderr: String,
        /// `None` if it ran out of time.
        exit_code: Option<i32>,
    },
    /// Something happened in a run of a plan.
    Plan(Box<PlanEvent>),
    /// The run is over. No event follows.
    Finished(Box<Outcome>),
}

/// One entry in the journal of a plan's run.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PlanEvent {
    /// The run's id.
    pub run: String,
    /// Its number in the run, from 1, with no gaps.
    pub sequence: u64,
    /// When it happened, in RFC 3339.
    pub time: String,
    /// What happened, such as `started`, `judged` or `repaired`. More kinds may be added.
    pub kind: String,
    /// The step that it is about, if any.
    pub node: Option<String>,
    /// One line for people.
    pub text: String,
    /// The fields of its kind.
    pub detail: serde_json::Value,
}

impl PlanEvent {
    /// An event about no step, with no time and no detail.
    pub fn new(run: &str, sequence: u64, kind: &str, text: String) -> Self {
        Self {
            run: run.into(),
            sequence,
            time: String::new(),
            kind: kind.into(),
            node: None,
            text,
            detail: serde_json::Value::Null,
        }
    }
}

/// One call of `call_skill`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Delegation {
    /// Its number in the run, from 1.
    pub sequence: usize,
    /// How many calls deep it is, from 1.
    pub depth: usize,
    /// The skill that is called.
    pub skill: SkillName,
    /// Whether the run already had the answer.
    pub cache_hit: bool,
}

impl Delegation {
    /// A call with these details.
    pub fn new(sequence: usize, depth: usize, skill: SkillName, cache_hit: bool) -> Self {
        Self { sequence, depth, skill, cache_hit }
    }
}

/// How one use of a skill went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum UseResult {
    /// It did what was asked.
    Succeeded,
    /// It did not.
    Failed,
    /// It was ended at a limit.
    BrokeLimit,
}

/// One of a program's two outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputStream {
    /// Its results.
    Stdout,
    /// Its errors and progress.
    Stderr,
}

/// Where a run publishes its events. The default drops them.
#[derive(Clone, Default)]
pub struct Events(Option<Arc<dyn Fn(Event) + Send + Sync>>);

impl Events {
    /// Hands each event to `listener`, which must not block.
    pub fn new(listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(listener)))
    }

    /// Publishes an event.
    pub fn emit(&self, event: Event) {
        if let Some(listener) = &self.0 {
            listener(event);
        }
    }

    /// Publishes an event that goes elsewhere too. It is copied only if somebody listens.
    pub fn emit_copy(&self, event: &Event) {
        if let Some(listener) = &self.0 {
            listener(event.clone());
        }
    }

    /// Publishes an [`Event::Warning`].
    pub fn warn(&self, message: impl Into<String>) {
        self.emit(Event::Warning { message: message.into() });
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}
