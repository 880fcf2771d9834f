use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hive_agent::{Cancel, Checkpoint};
use hive_core::{Effort, Event, Events, History, Message, ModelSettings, ToolSpec};
use hive_exec::WorkFolder;
use serde_json::Value;

/// A message and what goes with it. Plain text converts into one.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Request {
    pub(crate) message: String,
    pub(crate) skills: Vec<String>,
    pub(crate) model: Option<String>,
    pub(crate) settings: ModelSettings,
    pub(crate) intent: Option<String>,
    pub(crate) params: Vec<(String, Param)>,
    pub(crate) place: Place,
    pub(crate) files_from: Option<PathBuf>,
    pub(crate) is_client_driven: bool,
    pub(crate) only_skills: Option<Arc<HashSet<String>>>,
    pub(crate) api_key: Option<Key>,
    pub(crate) base_url: Option<String>,
    pub(crate) system: Option<String>,
    pub(crate) history: Option<History>,
    pub(crate) checkpoint: Option<Checkpoint>,
    pub(crate) continued: Vec<Message>,
    pub(crate) client_tools: Vec<ToolSpec>,
    pub(crate) events: Option<Events>,
    pub(crate) output: Option<Value>,
    pub(crate) cancel: Option<Cancel>,
    pub(crate) run_timeout: Option<Duration>,
    pub(crate) max_run_tokens: Option<u64>,
}

#[derive(Clone)]
pub(crate) struct Key(pub(crate) String);

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Param {
    Value(Value),
    /// As a person typed it. The intent's schema says what it means.
    Typed(String),
}

impl Request {
    /// A message to answer. It may be empty if the request names a skill or an intent.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// Activates this skill, and skips routing.
    pub fn skill(mut self, name: impl Into<String>) -> Self {
        self.skills.push(name.into());
        self
    }

    /// Uses the model of this alias in place of `default`.
    pub fn model(self, alias: impl Into<String>) -> Self {
        Self { model: Some(alias.into()), ..self }
    }

    /// Uses this key for that model, in this run alone.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { api_key: Some(Key(key.into())), ..self }
    }

    /// Uses this endpoint for that model, in this run alone. The host's key is not sent to it.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Limits each of the model's answers to this many tokens, reasoning included.
    pub fn max_tokens(mut self, tokens: u32) -> Self {
        self.settings.max_tokens = Some(tokens);
        self
    }

    /// Has the model sample at this temperature. Many models that reason refuse the setting.
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.settings.temperature = Some(temperature);
        self
    }

    /// Has the model reason this hard.
    pub fn reasoning_effort(mut self, effort: Effort) -> Self {
        self.settings.reasoning_effort = Some(effort);
        self
    }

    /// Keeps a prompt and its answer within a context window of this many tokens.
    pub fn context_tokens(mut self, tokens: usize) -> Self {
        self.settings.context_tokens = Some(tokens);
        self
    }

    /// Takes on those of these settings that are set.
    pub fn settings(self, settings: ModelSettings) -> Self {
        Self { settings: settings.or(self.settings), ..self }
    }

    /// Lets this run and its delegates see and borrow only these of the host's skills.
    pub fn only_skills(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { only_skills: Some(Arc::new(names.into_iter().map(Into::into).collect())), ..self }
    }

    /// For a client that decides everything itself, as one of MCP does. Loading is not eager, no
    /// skill is delegated to, and the host's own tools and MCP servers are left out.
    pub fn client_driven(self) -> Self {
        Self { is_client_driven: true, ..self }
    }

    /// Uses this in place of the host's system prompt.
    pub fn system_prompt(self, text: impl Into<String>) -> Self {
        Self { system: Some(text.into()), ..self }
    }

    /// Continues a conversation, or starts one. The outcome has the history for the next turn.
    pub fn history(self, history: History) -> Self {
        Self { history: Some(history), ..self }
    }

    /// Gives `store` the conversation before and after each tool call. If the run then fails or is
    /// killed, the next turn can go on from the last one, and knows what the tools have done.
    pub fn on_checkpoint(self, store: impl Fn(History) + Send + Sync + 'static) -> Self {
        Self { checkpoint: Some(Checkpoint::new(store)), ..self }
    }

    /// Offers the model a tool that the host's own client runs. A call of it ends the run with
    /// [`Ending::NeedsTools`](crate::Ending::NeedsTools).
    pub fn client_tool(mut self, tool: ToolSpec) -> Self {
        self.client_tools.push(tool);
        self
    }

    /// Goes on with a turn that has begun: these messages, such as those calls and their results, follow the request's.
    pub fn continued(self, messages: Vec<Message>) -> Self {
        Self { continued: messages, ..self }
    }

    /// Has `listener` hear this run's events too. It must not block.
    pub fn on_event(self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { events: Some(Events::new(listener)), ..self }
    }

    /// Holds the answer to a JSON Schema. The outcome has it as its value.
    pub fn output_schema(self, schema: Value) -> Self {
        Self { output: Some(schema), ..self }
    }

    /// Ends the run when this is cancelled.
    pub fn cancel_with(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }

    /// Ends the run after this long, or at the host's limit if that is sooner.
    pub fn run_timeout(self, timeout: Duration) -> Self {
        Self { run_timeout: Some(timeout), ..self }
    }

    /// Ends the run before a step that would take it past this many tokens, or the host's limit.
    pub fn max_run_tokens(self, tokens: u64) -> Self {
        Self { max_run_tokens: Some(tokens), ..self }
    }

    /// Calls this intent with no model, from a named skill or else the best one that offers it.
    pub fn intent(self, name: impl Into<String>) -> Self {
        Self { intent: Some(name.into()), ..self }
    }

    /// Gives the intent a parameter.
    pub fn param(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.params.push((name.into(), Param::Value(value.into())));
        self
    }

    /// Gives it one as text, which is read as JSON unless the parameter is a string.
    pub fn param_text(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.params.push((name.into(), Param::Typed(text.into())));
        self
    }

    /// Copies a file into the work folder, and shows the model an image or a PDF. A lone file binds
    /// an intent's lone `file` parameter.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.place.files.push(path.into());
        self
    }

    /// With no model, lets the message name a file in this folder as an intent's input, which is
    /// then copied in. It cannot name a hidden file.
    pub fn files_from(self, folder: impl Into<PathBuf>) -> Self {
        Self { files_from: Some(folder.into()), ..self }
    }

    /// Works in this folder, and not in a new one under Hive's home.
    pub fn workdir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.place.workdir = Some(folder.into());
        self
    }
}

impl<T: Into<String>> From<T> for Request {
    fn from(message: T) -> Self {
        Self::new(message)
    }
}

/// One script to run, with no model.
#[derive(Debug, Clone)]
#[must_use]
pub struct ScriptCall {
    pub(crate) skill: String,
    pub(crate) script: String,
    pub(crate) args: Vec<String>,
    pub(crate) stdin: String,
    pub(crate) place: Place,
}

impl ScriptCall {
    /// The script at this path in this skill.
    pub fn new(skill: impl Into<String>, script: impl Into<String>) -> Self {
        let (args, stdin, place) = Default::default();
        Self { skill: skill.into(), script: script.into(), args, stdin, place }
    }

    /// Adds arguments. They pass through no shell.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Gives the script this text to read.
    pub fn stdin(self, text: impl Into<String>) -> Self {
        Self { stdin: text.into(), ..self }
    }

    /// Copies a file into the work folder.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.place.files.push(path.into());
        self
    }

    /// Works in this folder, and not in a new one under Hive's home.
    pub fn workdir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.place.workdir = Some(folder.into());
        self
    }
}

/// Where to work, and on which files.
#[derive(Debug, Clone, Default)]
pub(crate) struct Place {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) workdir: Option<PathBuf>,
}

impl Place {
    pub(crate) fn work_folder(&self, home: &Path) -> WorkFolder {
        let folder = self.workdir.as_ref().map(WorkFolder::at);
        folder.unwrap_or_else(|| WorkFolder::under(home.join("runs"))).inputs(self.files.clone())
    }
}
