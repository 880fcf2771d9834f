//! What a skill's scripts get of what the host allows.

use std::fs;
use std::path::{Component, Path, PathBuf};

use hive_core::{Error, ErrorKind, Manifest, Result, Setting};
use hive_sandbox::{Host, Level};

use crate::{Grant, paths};

#[derive(Debug, Clone, Default)]
pub(crate) struct Grants {
    pub(crate) read: Vec<PathBuf>,
    pub(crate) write: Vec<PathBuf>,
    pub(crate) env: Vec<String>,
    pub(crate) net: bool,
    pub(crate) hosts: Vec<Host>,
    /// Each variable, with its host.
    pub(crate) secrets: Vec<(String, Host)>,
}

impl Grants {
    /// Refuses a grant that cannot work, and turns a path into a real one. It blocks.
    pub(crate) fn add(&mut self, grant: &Grant) -> Result<()> {
        let real = |path: &Path| {
            path.canonicalize().map_err(|cause| {
                Error::new(ErrorKind::Config, format!("cannot grant {}: {cause}", path.display()))
                    .with_hint("create it, or grant the folder that it will be in")
            })
        };
        match grant {
            Grant::Read(path) => self.read.push(real(path)?),
            Grant::Write(path) => self.write.push(real(path)?),
            Grant::Env(name) => self.env.push(without_value(name)?.into()),
            Grant::Net => self.net = true,
            Grant::Host(host) => self.hosts.push(host.parse()?),
            Grant::Secret(secret) => {
                let is_name = |name: &str| {
                    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                };
                // The text is not repeated, since it may be the secret itself.
                let (name, host) = without_value(secret)?
                    .split_once('@')
                    .filter(|(name, _)| is_name(name))
                    .ok_or_else(|| {
                        Error::new(ErrorKind::Config, "a secret needs a variable's name and a host")
                            .with_hint(format!(
                                "write it like {}",
                                Setting::Secret("API_KEY@api.example.com")
                            ))
                    })?;
                self.hosts.push(host.parse()?);
                self.secrets.push((name.into(), host.parse()?));
            }
        }
        Ok(())
    }

    /// What the skill asks for, or all of these if it declares nothing. A request that these do not
    /// cover is refused by name.
    pub(crate) fn for_skill(&self, manifest: &Manifest, level: Level) -> Result<Self> {
        let mut missing = Vec::new();
        let granted = self.narrow(manifest, level, &mut missing);
        if missing.is_empty() {
            return Ok(granted);
        }
        let (wishes, mut settings): (Vec<_>, Vec<_>) = missing.into_iter().unzip();
        settings.dedup();
        let message = format!("the skill `{}` asks to {}", manifest.name, wishes.join(", and to "));
        Err(Error::new(ErrorKind::Refused, message)
            .with_hint(format!("grant it with {}", settings.join(" "))))
    }

    /// As much of what the skill asks for as these cover. Each other wish is added to `missing`, with its setting.
    pub(crate) fn narrow(
        &self,
        manifest: &Manifest,
        level: Level,
        missing: &mut Vec<(String, String)>,
    ) -> Self {
        let Some(asked) = &manifest.permissions else { return self.clone() };
        let readable = [self.read.as_slice(), &self.write].concat();
        let read = covered(&asked.read, &readable, "read", missing);
        let write = covered(&asked.write, &self.write, "write", missing);
        let (mut env, mut secrets) = (self.env.clone(), self.secrets.clone());
        env.retain(|name| asked.env.contains(name));
        secrets.retain(|(name, _)| asked.env.contains(name));
        for name in &asked.env {
            if !self.variables().any(|granted| granted == name) {
                missing.push((format!("see {name}"), Setting::AllowEnv(name).to_string()));
            }
        }
        let (net, hosts) = self.network(&asked.net, level, missing);
        Self { read, write, env, net, hosts, secrets }
    }

    /// Whether the skill gets the whole network, and otherwise its hosts.
    fn network(
        &self,
        asked: &[String],
        level: Level,
        missing: &mut Vec<(String, String)>,
    ) -> (bool, Vec<Host>) {
        let mut hosts = Vec::new();
        for name in asked {
            let is_listed = |host: &Host| self.hosts.iter().any(|granted| granted.covers(host));
            match name.parse::<Host>() {
                Ok(host) if self.net || is_listed(&host) => hosts.push(host),
                Err(_) if self.net || name == "*" && !self.hosts.is_empty() => {}
                Ok(_) if level > Level::Basic => {
                    missing.push((format!("reach {name}"), Setting::AllowHost(name).to_string()));
                }
                _ => missing.push((format!("reach {name}"), Setting::AllowNet.to_string())),
            }
        }
        match level {
            _ if asked.iter().any(|name| name == "*") => (self.net, self.hosts.clone()),
            // Its programs may know nothing of proxies, and the host has let them do without one.
            Level::Basic | Level::Strict if self.net => (!asked.is_empty(), Vec::new()),
            _ => (false, hosts),
        }
    }

    /// The variables that a script sees, and those that it has a placeholder for.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &String> {
        self.env.iter().chain(self.secrets.iter().map(|(name, _)| name))
    }

    /// Whether a text names one of its variables, hosts or paths.
    pub(crate) fn is_named_in(&self, text: &str) -> bool {
        let names = self.variables().cloned();
        let hosts = self
            .hosts
            .iter()
            .map(|host| host.to_string().trim_start_matches('*').trim_end_matches(":443").into());
        let paths = self.read.iter().chain(&self.write).map(|path| path.display().to_string());
        names.chain(hosts).chain(paths).any(|name| text.contains(&name))
    }

    /// Only what exists can be granted. If this fails, the script's own attempt reports it.
    pub(crate) fn make_missing(&self) {
        for path in self.write.iter().filter(|path| !path.exists()) {
            let is_folder = path.to_string_lossy().ends_with(std::path::is_separator);
            if is_folder { fs::create_dir_all(path) } else { fs::File::create_new(path).map(drop) }
                .ok();
        }
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.read.extend(other.read);
        self.write.extend(other.write);
        self.env.extend(other.env);
        self.net |= other.net;
        self.hosts.extend(other.hosts);
        self.secrets.extend(other.secrets);
    }

    /// One line for each grant, for a person to read.
    pub(crate) fn describe(&self) -> Vec<String> {
        let read = self.read.iter().map(|path| format!("read {}", path.display()));
        let write = self.write.iter().map(|path| format!("write {}", path.display()));
        let env = self.env.iter().map(|name| format!("see {name}"));
        let hosts = self.hosts.iter().map(|host| format!("reach {host}"));
        let secrets = self.secrets.iter().map(|(name, host)| format!("use {name} with {host}"));
        read.chain(write)
            .chain(env)
            .chain(hosts)
            .chain(secrets)
            .chain(self.net.then(|| "use the network".into()))
            .collect()
    }
}

fn without_value(grant: &str) -> Result<&str> {
    let Some((name, _)) = grant.split_once('=') else { return Ok(grant) };
    Err(Error::new(ErrorKind::Config, format!("the grant of {name} has a value"))
        .with_hint("set the variable in the environment, and grant it by its name alone"))
}

/// The real paths of the patterns that `granted` covers. The others are added to `missing`.
fn covered(
    patterns: &[String],
    granted: &[PathBuf],
    verb: &str,
    missing: &mut Vec<(String, String)>,
) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for pattern in patterns {
        let base = base_of(pattern);
        let climbs = base.components().any(|part| part == Component::ParentDir);
        // A plain relative path is in the work folder, which every script has.
        if base.is_relative() && !climbs {
            continue;
        }
        match paths::real_or_new(&base)
            .filter(|it| !climbs && granted.iter().any(|grant| it.starts_with(grant)))
        {
            // The slash tells `make_missing` that a folder is meant.
            Some(real) if !real.exists() && pattern.contains(['*', '?']) => {
                paths.push(real.join(""));
            }
            Some(real) => paths.push(real),
            None => {
                let base = base.to_string_lossy();
                let grant = if verb == "read" {
                    Setting::AllowRead(&base)
                } else {
                    Setting::AllowWrite(&base)
                };
                missing.push((format!("{verb} {pattern}"), grant.to_string()));
            }
        }
    }
    paths
}

/// The part of a pattern in front of its first wildcard: the kernel grants whole folders.
fn base_of(pattern: &str) -> PathBuf {
    let is_literal =
        |part: &Component<'_>| !part.as_os_str().to_string_lossy().contains(['*', '?']);
    let base: PathBuf = Path::new(pattern).components().take_while(is_literal).collect();
    match (base.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base,
    }
}
