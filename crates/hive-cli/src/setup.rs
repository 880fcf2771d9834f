//! Builds the engine from the configuration and the flags.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hive_facade::models::{ModelSettings, ModelSpec};
use hive_facade::scripts::{Backend, Level, Scripts};
use hive_facade::skills::{Parser, SkillFiles, StandardParser};
use hive_facade::{
    Builder, Config, Delegation, Error, ErrorKind, Event, Hive, Loading, Result, Setting,
    default_home,
};

use crate::args::{Common, EmbedderFlags, Engine, ModelFlags, ScriptFlags};
use crate::{approval, console, files, progress, project};

#[derive(Clone)]
pub(crate) struct Setup {
    pub(crate) config: Config,
    builder: Builder,
    /// The configured one, which only a command that routes loads.
    embedder: Option<ModelSpec>,
}

impl Setup {
    pub(crate) fn new(common: &Common) -> Result<Self> {
        Self::with_keys(common, &[])
    }

    /// Any `keys` are trusted in place of the configured ones.
    pub(crate) fn with_keys(common: &Common, keys: &[PathBuf]) -> Result<Self> {
        Self::over(Hive::builder(), common, keys, Builder::default_skills)
            .map(Self::with_git_identity)
    }

    /// For a process that outlives edits to its skills, and whose clients' messages and tools are
    /// no part of its own output. The configuration may set another interval.
    pub(crate) fn for_server(common: &Common) -> Result<Self> {
        let builder = Hive::builder().reload_every(Duration::from_secs(10));
        let setup = Self::over(builder, common, &[], Builder::default_skills)?;
        Ok(setup.adjust(|it| {
            it.on_event(|it| {
                if matches!(it, Event::Warning { .. }) {
                    report(it);
                }
            })
        }))
    }

    pub(crate) fn adjust(self, adjust: impl FnOnce(Builder) -> Builder) -> Self {
        Self { builder: adjust(self.builder), ..self }
    }

    /// With other skills than the default ones, unless `--skills` names some.
    pub(crate) fn with_defaults(
        common: &Common,
        defaults: impl FnOnce(Builder) -> Builder,
    ) -> Result<Self> {
        Self::over(Hive::builder(), common, &[], defaults)
    }

    /// For a command about one skill, by its name or its folder. Gives the name too.
    pub(crate) fn for_skill(common: &Common, skill: &str) -> Result<(Self, String)> {
        let path = Path::new(skill);
        let folder =
            if path.ends_with("SKILL.md") { path.with_file_name(".") } else { path.into() };
        if !folder.join("SKILL.md").is_file() {
            return Ok((Self::new(common)?, skill.into()));
        }
        let folder = folder.canonicalize().map_err(|cause| Error::io("read", path, &cause))?;
        let file = folder.join("SKILL.md");
        let files =
            SkillFiles::new(&folder).with("SKILL.md", files::read_text(&file, files::MAX_BYTES)?);
        let (parsed, faults) = StandardParser.parse(&files);
        let Some(parsed) = parsed else {
            let faults: Vec<_> = faults.iter().map(ToString::to_string).collect();
            return Err(Error::new(ErrorKind::InvalidSkill, faults.join("\n")));
        };
        // The first root wins a name.
        let builder = Hive::builder().skills(folder);
        let setup = Self::over(builder, common, &[], Builder::default_skills)?;
        Ok((setup.with_git_identity(), parsed.manifest.name.to_string()))
    }

    fn over(
        builder: Builder,
        common: &Common,
        keys: &[PathBuf],
        defaults: impl FnOnce(Builder) -> Builder,
    ) -> Result<Self> {
        let mut config = read_config(common, common.workspace.as_deref())?;
        config.diagnostics().iter().map(console::describe).for_each(console::note);
        if !common.skills.is_empty() {
            config = config.without_skills();
        }
        if !keys.is_empty() {
            config = config.without_keys();
        }
        let embedder = config.take_embedder();
        let scripts = approval::at_terminal(Scripts::on());
        let mut builder = builder
            .project_folder(project::folder())
            .on_event(report)
            .scripts(scripts)
            .config(&config);
        if let Some(url) = &common.follow {
            builder = builder.follow(url);
        }
        for key in keys {
            builder = builder.trusted_key(key);
        }
        if common.skills.is_empty() {
            builder = defaults(builder);
        }
        for root in &common.skills {
            builder = builder.skills(root);
        }
        Ok(Self { config, builder, embedder })
    }

    /// For a command that acts for the person who runs it.
    pub(crate) fn with_git_identity(self) -> Self {
        self.adjust(|builder| builder.adjust_scripts(|scripts| scripts.git_identity(true)))
    }

    pub(crate) fn engine(self, flags: &Engine) -> Result<Self> {
        Ok(self.model(&flags.model)?.embedder(&flags.embedder)?.scripts(&flags.scripts))
    }

    pub(crate) fn embedder(mut self, flags: &EmbedderFlags) -> Result<Self> {
        let typed = |name: &String| {
            let is_near = Path::new(name).is_relative() && Path::new(name).is_dir();
            ModelSpec::new(if is_near { format!("./{name}") } else { name.clone() })
        };
        let spec = flags.embedder.as_ref().map(typed).or(self.embedder.take());
        match (spec, &flags.embedder_url) {
            (None, None) => Ok(self),
            (None, Some(_)) => {
                Err(Error::new(ErrorKind::Config, "--embedder-url needs an embedder")
                    .with_hint("add --embedder PROVIDER:NAME"))
            }
            (Some(mut spec), url) => {
                if let Some(url) = url {
                    spec = spec.base_url(url);
                }
                Ok(Self { builder: self.builder.embedder(spec), ..self })
            }
        }
    }

    pub(crate) fn model(self, flags: &ModelFlags) -> Result<Self> {
        let mut settings = ModelSettings::default();
        settings.max_tokens = flags.max_tokens;
        settings.temperature = flags.temperature;
        settings.reasoning_effort = flags.reasoning_effort;
        settings.context_tokens = flags.context_tokens;
        let adjusts_model =
            flags.base_url.is_some() || flags.api.is_some() || settings != ModelSettings::default();
        let name = flags.model.as_deref().filter(|name| !name.is_empty());
        let mut spec = match name {
            Some(name) => self.config.model(name)?,
            None if adjusts_model => self.config.model("default").map_err(|_| {
                Error::new(ErrorKind::Config, "a flag such as --base-url needs a model")
                    .with_hint("add --model PROVIDER:NAME")
            })?,
            None => return Ok(self),
        };
        if let Some(url) = &flags.base_url {
            spec = spec.base_url(url);
        }
        if let Some(api) = flags.api {
            spec = spec.api(api);
        }
        let (spec, alias) = (spec.settings(settings), name.unwrap_or("default"));
        let mut builder = self.builder.model("default", spec);
        if let Some(other) = self.config.fallback(alias) {
            builder = builder.fallback("default", other);
        }
        Ok(Self { builder, ..self })
    }

    pub(crate) fn scripts(self, flags: &ScriptFlags) -> Self {
        let adjust = |mut scripts: Scripts| {
            if let Some(level) = flags.confinement.level {
                scripts = scripts.level(level);
                // A configuration's back end goes with its level.
                if level < Level::Sandbox {
                    scripts = scripts.backend(Backend::default());
                }
            }
            if let Some(timeout) = flags.timeout {
                scripts = scripts.timeout(timeout);
            }
            if let Some(memory) = flags.memory {
                scripts = scripts.memory_mb(memory);
            }
            if let Some(disk) = flags.disk {
                scripts = scripts.disk_mb(disk);
            }
            for secret in &flags.secrets {
                scripts = scripts.secret(secret);
            }
            for path in &flags.allow_read {
                scripts = scripts.allow_read(path);
            }
            for path in &flags.allow_write {
                scripts = scripts.allow_write(path);
            }
            for name in &flags.allow_env {
                scripts = scripts.allow_env(name);
            }
            for host in &flags.allow_host {
                scripts = scripts.allow_host(host);
            }
            if let Some(install) = flags.install {
                scripts = scripts.install(install);
            }
            if let Some(backend) = flags.confinement.backend {
                scripts = scripts.backend(backend);
            }
            if let Some(image) = &flags.confinement.image {
                scripts = scripts.image(image);
            }
            for package in &flags.packages {
                scripts = scripts.package("*", package);
            }
            scripts = if flags.allow_commands { scripts.commands(true) } else { scripts };
            scripts = if flags.require_approval { scripts.require_approval(true) } else { scripts };
            if flags.allow_net { scripts.allow_net(true) } else { scripts }
        };
        Self { builder: self.builder.adjust_scripts(adjust), ..self }
    }

    /// Has `listener` hear the events too.
    pub(crate) fn listen(self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        let both = move |event| {
            listener(&event);
            report(event);
        };
        Self { builder: self.builder.on_event(both), ..self }
    }

    /// The same as [`Self::build_and_warn`], for a command that cannot do without a model.
    pub(crate) async fn build_with_model(self) -> Result<Hive> {
        let hive = Box::pin(self.build_and_warn()).await?;
        if hive.models().all(|alias| alias != "default") {
            let hint = format!("name one with {}", Setting::Model);
            return Err(Error::new(ErrorKind::Config, "this needs a model").with_hint(hint));
        }
        Ok(hive)
    }

    pub(crate) async fn build(self) -> Result<Hive> {
        Box::pin(self.builder.build()).await
    }

    /// For a command that reads every skill once, which checking the stored index does not speed up.
    pub(crate) fn without_index(self) -> Self {
        Self { builder: self.builder.store_index(false), ..self }
    }

    /// For a command that may not need the catalog.
    pub(crate) fn lazy(self) -> Self {
        Self { builder: self.builder.loading(Loading::Lazy), ..self }
    }

    /// Also says which skills did not load, since the user may be waiting for one of them.
    pub(crate) async fn build_and_warn(self) -> Result<Hive> {
        const SHOWN: usize = 5;
        let hive = self.build().await?;
        if hive.loading() != Loading::Lazy {
            let catalog = hive.catalog().await?;
            let mut errors = catalog.diagnostics().iter().filter(|it| it.is_error());
            errors
                .by_ref()
                .take(SHOWN)
                .for_each(|it| console::note(format_args!("warning: left out {it}")));
            if let more @ 1.. = errors.count() {
                console::note(format_args!("warning: and {more} more, which `hive list` shows"));
            }
        }
        Ok(hive)
    }
}

pub(crate) fn read_config(common: &Common, workspace: Option<&str>) -> Result<Config> {
    match &common.config {
        Some(file) => Config::read(file, workspace),
        None => Config::discover(&default_home(), &project::folder(), workspace),
    }
}

/// The process ends with its command, and freeing a large catalog first would only delay that.
pub(crate) async fn close(hive: Hive) {
    hive.close().await;
    std::mem::forget(hive);
}

pub(crate) fn report(event: Event) {
    match event {
        Event::Warning { message } => console::note(format_args!("warning: {message}")),
        Event::Preparing { step } => console::note(step),
        Event::Progress { step, done, total } => progress::show(&step, done, total),
        Event::SkillActivated { skill } => console::note(format_args!("skill: {skill}")),
        Event::Retrying { reason } => {
            console::note(format_args!("warning: {reason}; trying again"));
        }
        Event::SkillRetired { skill, reason } => {
            console::note(format_args!("warning: `{skill}` is retired: {reason}"));
        }
        Event::SkillCalled(Delegation { sequence, depth, skill, cache_hit, .. }) => {
            let cached = if cache_hit { ", from the cache" } else { "" };
            console::note(format_args!("call {sequence}: {skill}, at depth {depth}{cached}"));
        }
        Event::Delegated { inner, .. } if !matches!(*inner, Event::SkillActivated { .. }) => {
            report(*inner);
        }
        Event::ToolStarted(call) if console::shows_content() => {
            let arguments = call.arguments.to_string();
            console::note(format_args!(
                "tool: {} {}",
                call.name,
                hive_facade::text::shorten(&arguments, 160)
            ));
        }
        _ => {}
    }
}
