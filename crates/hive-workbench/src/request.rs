use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hive_core::{
    Effort, Event, Events, History, Message, ModelSettings, Seconds, ToolChoice, ToolSpec,
};
use hive_exec::{KeptSandbox, PolicyCap, WorkFolder};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

/// A message and what goes with it. Plain text converts into one.
///
/// It deserialises from a mapping with the names of its methods as keys, such as `message`, `model`
/// and `run_timeout`. Those that add to a list are in the plural: `skills`, `files`, `params` and `client_tools`.
/// A `history` of `{}` starts a conversation.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields, expecting = "a mapping")]
#[must_use]
pub struct Request {
    pub(crate) message: String,
    pub(crate) skills: Vec<String>,
    pub(crate) only_skills: Option<Arc<HashSet<String>>>,
    pub(crate) files: Vec<PathBuf>,
    #[serde(skip)]
    named_files: Vec<String>,
    pub(crate) workdir: Option<PathBuf>,
    pub(crate) files_from: Option<PathBuf>,
    pub(crate) intent: Option<String>,
    pub(crate) params: Map<String, Value>,
    /// As a person typed them. The intent's schema says what each means.
    #[serde(skip)]
    pub(crate) typed_params: Vec<(String, String)>,
    model: Option<String>,
    api_key: Option<Key>,
    base_url: Option<String>,
    max_tokens: Option<u32>,
    temperature: Option<f64>,
    reasoning_effort: Option<Effort>,
    context_tokens: Option<usize>,
    /// Those that have no key of their own above.
    #[serde(skip)]
    sampling: ModelSettings,
    #[serde(skip)]
    pub(crate) stop: Vec<String>,
    #[serde(skip)]
    pub(crate) tool_choice: ToolChoice,
    #[serde(skip)]
    pub(crate) strict_tools: Vec<String>,
    #[serde(skip)]
    pub(crate) script_caps: Vec<PolicyCap>,
    #[serde(skip)]
    pub(crate) has_shell: bool,
    pub(crate) system_prompt: Option<String>,
    #[serde(skip)]
    pub(crate) instructions: Vec<String>,
    #[serde(deserialize_with = "stored_or_new")]
    pub(crate) history: Option<History>,
    /// The one before this in a host's own loop, whose history has no messages.
    #[serde(skip)]
    pub(crate) previous_message: Option<String>,
    pub(crate) continued: Vec<Message>,
    pub(crate) client_tools: Vec<ToolSpec>,
    pub(crate) client_driven: bool,
    #[serde(skip)]
    pub(crate) offer: Offer,
    pub(crate) output_schema: Option<Value>,
    pub(crate) run_timeout: Option<Seconds>,
    pub(crate) max_run_tokens: Option<u64>,
    #[serde(skip)]
    pub(crate) checkpoint: Option<Checkpoint>,
    #[serde(skip)]
    pub(crate) events: Events,
    #[serde(skip)]
    pub(crate) cancel: Option<CancellationToken>,
    #[serde(skip)]
    sandbox: Option<KeptSandbox>,
}

/// The tools that a request's model gets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Offer {
    #[default]
    Everything,
    /// Only those that find and activate skills, so that nothing runs.
    Activation,
    Nothing,
}

impl<'de> Deserialize<'de> for Request {
    /// An error names the key.
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut track = serde_path_to_error::Track::new();
        let request = Self::deserialize(serde_path_to_error::Deserializer::new(from, &mut track));
        request
            .map_err(|fault| D::Error::custom(serde_path_to_error::Error::new(track.path(), fault)))
    }
}

fn stored_or_new<'de, D: Deserializer<'de>>(from: D) -> Result<Option<History>, D::Error> {
    match Value::deserialize(from)? {
        Value::Object(keys) if keys.is_empty() => Ok(Some(History::default())),
        Value::Array(_) => {
            Err(D::Error::custom("invalid type: list, expected the history that Hive gave, or {}"))
        }
        stored => serde_json::from_value(stored).map_err(D::Error::custom),
    }
}

/// The model that a [`Request`] asks for.
#[derive(Clone, Copy)]
pub struct ModelRequest<'a> {
    /// Its alias, unless it is `default`.
    pub alias: Option<&'a str>,
    /// The caller's own key for it.
    pub api_key: Option<&'a str>,
    /// The caller's own endpoint for it.
    pub base_url: Option<&'a str>,
}

#[derive(Clone, Deserialize)]
struct Key(String);

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

#[derive(Clone)]
pub(crate) struct Checkpoint(pub(crate) Arc<dyn Fn(History) + Send + Sync>);

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Checkpoint")
    }
}

impl Request {
    /// A message to answer. It may be empty if the request names a skill or an intent.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// Runs its scripts in a sandbox that lasts beyond it, so that a later request in the same work
    /// folder finds their `/tmp` and their background processes.
    pub fn sandbox(self, sandbox: &KeptSandbox) -> Self {
        Self { sandbox: Some(sandbox.clone()), ..self }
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
    pub fn max_tokens(self, tokens: u32) -> Self {
        Self { max_tokens: Some(tokens), ..self }
    }

    /// Has the model sample at this temperature. Many models that reason refuse the setting.
    pub fn temperature(self, temperature: f64) -> Self {
        Self { temperature: Some(temperature), ..self }
    }

    /// Has the model reason this hard.
    pub fn reasoning_effort(self, effort: Effort) -> Self {
        Self { reasoning_effort: Some(effort), ..self }
    }

    /// Keeps a prompt and its answer within a context window of this many tokens.
    pub fn context_tokens(self, tokens: usize) -> Self {
        Self { context_tokens: Some(tokens), ..self }
    }

    /// Takes on those of these settings that are set.
    pub fn settings(self, settings: ModelSettings) -> Self {
        let sampling = settings.or(self.model_settings());
        let ModelSettings { max_tokens, temperature, reasoning_effort, context_tokens, .. } =
            sampling;
        Self { max_tokens, temperature, reasoning_effort, context_tokens, sampling, ..self }
    }

    /// Ends each of the model's answers at this text.
    pub fn stop_at(mut self, text: impl Into<String>) -> Self {
        self.stop.push(text.into());
        self
    }

    /// Has the model call a tool. With a client's tools to choose from, the run ends only at such a call.
    pub fn tool_choice(self, tool_choice: ToolChoice) -> Self {
        Self { tool_choice, ..self }
    }

    /// As [`Self::client_tool`], where a call comes back only once its arguments fit the schema.
    pub fn strict_client_tool(mut self, tool: ToolSpec) -> Self {
        self.strict_tools.push(tool.name.clone());
        self.client_tool(tool)
    }

    /// Holds this run's scripts to less than the host allows. It is refused if the cap names a host
    /// that no script may reach.
    pub fn limit_scripts(mut self, cap: PolicyCap) -> Self {
        self.script_caps.push(cap);
        self
    }

    /// Lets the model run commands and write files with no skill active, as far as the host allows commands.
    pub fn with_shell(self) -> Self {
        Self { has_shell: true, ..self }
    }

    /// Lets this run and its delegates see and borrow only these of the host's skills.
    pub fn only_skills(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { only_skills: Some(Arc::new(names.into_iter().map(Into::into).collect())), ..self }
    }

    /// For a client that decides everything itself, as one of MCP does. Loading is not eager, no
    /// skill is delegated to, and the host's own tools and MCP servers are left out.
    pub fn client_driven(self) -> Self {
        Self { client_driven: true, ..self }
    }

    /// Uses this in place of the host's system prompt.
    pub fn system_prompt(self, text: impl Into<String>) -> Self {
        Self { system_prompt: Some(text.into()), ..self }
    }

    /// Adds this to the system prompt, whether that is the host's or this request's.
    pub fn instruct(mut self, text: impl Into<String>) -> Self {
        self.instructions.push(text.into());
        self
    }

    /// Continues a conversation, or starts one. The outcome has the history for the next turn.
    pub fn history(self, history: History) -> Self {
        Self { history: Some(history), ..self }
    }

    /// Gives `store` the conversation before and after each tool call. If the run then fails or is
    /// killed, the next turn can go on from the last one, and knows what the tools have done.
    pub fn on_checkpoint(self, store: impl Fn(History) + Send + Sync + 'static) -> Self {
        Self { checkpoint: Some(Checkpoint(Arc::new(store))), ..self }
    }

    /// Asks the model alone: it gets no skill and no tool, so the message can make nothing run.
    pub fn without_tools(self) -> Self {
        Self { offer: Offer::Nothing, ..self.only_skills([""; 0]) }
    }

    /// Offers the model a tool that the host's own client runs. A call of it ends the run with
    /// [`Ending::NeedsTools`](hive_core::Ending::NeedsTools).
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
        Self { events: Events::new(listener), ..self }
    }

    /// Holds the answer to a JSON Schema. The outcome has it as its value.
    pub fn output_schema(self, schema: Value) -> Self {
        Self { output_schema: Some(schema), ..self }
    }

    /// Ends the run when this is cancelled.
    pub fn cancel_with(self, cancel: &CancellationToken) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }

    /// Ends the run after this long, or at the host's limit if that is sooner.
    pub fn run_timeout(self, timeout: Duration) -> Self {
        Self { run_timeout: Some(Seconds(timeout)), ..self }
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
        let name = name.into();
        self.typed_params.retain(|(earlier, _)| *earlier != name);
        self.params.insert(name, value.into());
        self
    }

    /// Gives it one as text, which is read as JSON unless the parameter is a string.
    pub fn param_text(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.typed_params.push((name.into(), text.into()));
        self
    }

    /// Copies a file into the work folder, and shows the model an image or a PDF. If it is the only file,
    /// it becomes the value of an intent's only `file` parameter.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }

    /// Routes it as if files of these names came with it. Nothing is read or copied.
    pub fn file_names_only(self, names: Vec<String>) -> Self {
        Self { named_files: names, ..self }
    }

    /// With no model, lets the message name a file in this folder as an intent's input, which is
    /// then copied in. It cannot name a hidden file.
    pub fn files_from(self, folder: impl Into<PathBuf>) -> Self {
        Self { files_from: Some(folder.into()), ..self }
    }

    /// Works in this folder, and not in a new one under Hive's home.
    pub fn workdir(self, folder: impl Into<PathBuf>) -> Self {
        Self { workdir: Some(folder.into()), ..self }
    }
}

/// What the crates above this one read.
impl Request {
    /// What the user wrote.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The skills that it names.
    pub fn named_skills(&self) -> &[String] {
        &self.skills
    }

    /// The names that its files have in the work folder.
    pub fn file_names(&self) -> Vec<String> {
        [self.work_folder(Path::new("")).input_names(), self.named_files.clone()].concat()
    }

    /// The model that it asks for.
    pub fn model_request(&self) -> ModelRequest<'_> {
        let api_key = self.api_key.as_ref().map(|key| key.0.as_str());
        ModelRequest { alias: self.model.as_deref(), api_key, base_url: self.base_url.as_deref() }
    }

    pub(crate) fn model_settings(&self) -> ModelSettings {
        let mut settings = self.sampling;
        settings.max_tokens = self.max_tokens;
        settings.temperature = self.temperature;
        settings.reasoning_effort = self.reasoning_effort;
        settings.context_tokens = self.context_tokens;
        settings
    }

    pub(crate) fn work_folder(&self, home: &Path) -> WorkFolder {
        let is_hives = |path: &Path| {
            ["runs", "conversations", "server"].iter().any(|own| path.starts_with(home.join(own)))
        };
        let folder = self.workdir.as_ref().map(|path| {
            if is_hives(path) { WorkFolder::at(path).unguarded() } else { WorkFolder::at(path) }
        });
        folder
            .unwrap_or_else(|| WorkFolder::under(home.join("runs")))
            .inputs(self.files.clone())
            .sandbox(self.sandbox.clone())
    }
}

impl<T: Into<String>> From<T> for Request {
    fn from(message: T) -> Self {
        Self::new(message)
    }
}
