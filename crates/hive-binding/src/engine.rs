//! The methods of an engine.

use std::path::PathBuf;

use futures::TryStreamExt;
use hive_facade::scripts::Scripts;
use hive_facade::sharing::Installer;
use hive_facade::skills::Skill;
use hive_facade::{Builder, Config, Error, ErrorKind, Event, Hive, Loading, Outcome, Request};
use hive_io::blocking;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::Caller;
use crate::failure::{Answer, Failure, read, write};
use crate::plans;
use crate::settings::Settings;

pub(crate) struct Engine {
    pub(crate) hive: Hive,
    /// They may have settings for a workspace.
    configs: Vec<Config>,
    /// Whether it would see a skill that it installs.
    has_project: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Search {
    query: String,
    limit: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scan {
    paths: Vec<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Install {
    source: String,
    names: Vec<String>,
    force: bool,
    accept_permissions: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Approve {
    name: String,
    digest: Option<hive_facade::admission::Digest>,
}

impl Engine {
    /// Scripts are on. With no word of where the skills are, it has those of the `hive` program.
    pub(crate) async fn open(
        arguments: Value,
        listener: impl Fn(Event) + Clone + Send + Sync + 'static,
    ) -> Answer<Self> {
        let mut settings: Settings = read(arguments)?;
        let has_defaults = !settings.names_skills();
        let mut configs = vec![settings.take_config()?];
        if let Some(file) = settings.config.as_ref().map(|file| settings.folder.join(file)) {
            configs.insert(0, blocking(move || Config::read(file, None)).await?);
        }
        let mut builder = with_configs(
            Hive::builder().project_folder(&settings.folder).scripts(Scripts::on()),
            &configs,
        )
        .on_event(listener.clone());
        if has_defaults {
            builder = builder.default_skills();
        }
        let has_project = has_defaults || settings.project.is_some();
        let hive = settings.apply(builder).build().await?;
        if hive.loading() != Loading::Lazy {
            for fault in hive.catalog().await?.diagnostics().iter().filter(|fault| fault.is_error())
            {
                listener(Event::Warning { message: format!("left out {fault}") });
            }
        }
        Ok(Self { hive, configs, has_project })
    }

    pub(crate) async fn workspace(&self, mut arguments: Value) -> Answer<Self> {
        let name = arguments.as_object_mut().and_then(|keys| keys.shift_remove("name"));
        let Named { name } = read(json!({ "name": name }))?;
        let mut settings: Settings = read(arguments)?;
        if settings.config.is_some() {
            return Err(Failure::Argument("config: a workspace has the file of its engine".into()));
        }
        let (inherited, wanted) = (self.configs.clone(), name.clone());
        let of_workspace =
            move || inherited.iter().map(|config| config.of_workspace(&wanted)).collect();
        let mut configs: Vec<Config> = blocking::<Result<_, Error>>(of_workspace).await?;
        let builder = settings.disinherit(self.hive.workspace(name));
        configs.push(settings.take_config()?);
        let has_project = settings.project.is_some();
        let hive = settings.apply(with_configs(builder, &configs)).build().await?;
        Ok(Self { hive, configs: Vec::new(), has_project })
    }

    pub(crate) async fn call(&self, method: &str, arguments: Value) -> Answer {
        let hive = &self.hive;
        match method {
            "run" => outcome(&Box::pin(hive.run(read::<Request>(arguments)?)).await?),
            "stream" => self.stream(read(arguments)?).await,
            "search" => {
                let Search { query, limit } = read(arguments)?;
                let matches = hive.search(&query, limit.unwrap_or(5)).await?;
                let found = matches.iter().map(|found| {
                    json!({ "skill": summary(&found.skill), "score": found.score, "confidence": found.confidence })
                });
                Ok(found.collect())
            }
            "skills" => Ok(hive.catalog().await?.skills().map(|skill| summary(skill)).collect()),
            "reload" => write(hive.reload().await?),
            "prepare" => write(hive.prepare(&read::<Named>(arguments)?.name).await?),
            "scan" => write(hive.scan(&read::<Scan>(arguments)?.paths).await?),
            "install" | "remove" | "update" | "sync" => {
                self.install(method, read(arguments)?).await
            }
            "approve" => {
                let Approve { name, digest } = read(arguments)?;
                write(hive.installer().approve(&name, digest).await?.changes)
            }
            "close" => {
                hive.close().await;
                Ok(Value::Null)
            }
            _ => Box::pin(plans::call(&hive.plans(), method, arguments)).await,
        }
    }

    async fn stream(&self, request: Request) -> Answer {
        let (caller, mut events) = (Caller::current()?, self.hive.stream(request));
        while let Some(event) = events.try_next().await? {
            match event {
                Event::Finished(finished) => return outcome(&finished),
                other => caller.emit(&other),
            }
        }
        Err(Failure::Internal("the run ended with no outcome".into()))
    }

    async fn install(
        &self,
        method: &str,
        Install { source, names, force, accept_permissions }: Install,
    ) -> Answer {
        let installer =
            self.installer()?.force(force).accept_permissions(move |_| accept_permissions);
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        write(match method {
            "install" => Box::pin(installer.add(&source, &names)).await?,
            "remove" => Box::pin(installer.remove(&names)).await?,
            "update" => Box::pin(installer.update(&names)).await?,
            _ => Box::pin(installer.sync()).await?,
        })
    }

    fn installer(&self) -> Result<Installer, Error> {
        if !self.has_project {
            return Err(Error::new(ErrorKind::Config, "there is no project to install skills in")
                .with_hint("name its folder as `project`, which then gets `.agents/skills` and `hive.lock`"));
        }
        Ok(self.hive.installer())
    }
}

fn with_configs(mut builder: Builder, configs: &[Config]) -> Builder {
    for config in configs {
        builder = builder.config(config);
    }
    builder
}

fn outcome(outcome: &Outcome) -> Answer {
    let mut whole = write(outcome)?;
    whole["history"] = write(outcome.history())?;
    whole["pending_calls"] = write(outcome.pending_calls())?;
    whole["warnings"] = write(outcome.warnings())?;
    Ok(whole)
}

fn summary(skill: &Skill) -> Value {
    let manifest = skill.manifest();
    json!({
        "name": manifest.name,
        "description": manifest.description,
        "version": manifest.version,
        "folder": skill.folder().to_string_lossy(),
        "intents": manifest.intents.iter().map(|intent| &*intent.name).collect::<Value>(),
    })
}
