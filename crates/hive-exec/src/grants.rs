//! What a skill's scripts get of what the host allows.

use std::fs;
use std::path::{Component, Path, PathBuf};

use hive_core::{Error, ErrorKind, Manifest, Result, Setting};
use hive_sandbox::{Host, Level};

use crate::paths;

#[derive(Debug, Clone, Default)]
pub(crate) struct Grants {
    pub(crate) read: Vec<PathBuf>,
    pub(crate) write: Vec<PathBuf>,
    pub(crate) env: Vec<String>,
    pub(crate) net: bool,
    pub(crate) hosts: Vec<Host>,
}

impl Grants {
    /// What the skill asks for, or all of these if it declares nothing. A request that these do not
    /// cover is refused by name.
    pub(crate) fn for_skill(&self, manifest: &Manifest, level: Level) -> Result<Self> {
        let Some(asked) = &manifest.permissions else { return Ok(self.clone()) };
        let mut missing = Vec::new();
        let readable = [self.read.as_slice(), &self.write].concat();
        let read = covered(&asked.read, &readable, "read", &mut missing);
        let write = covered(&asked.write, &self.write, "write", &mut missing);
        for name in asked.env.iter().filter(|name| !self.env.contains(name)) {
            missing.push((format!("see {name}"), Setting::AllowEnv(name).to_string()));
        }
        let (net, hosts) = self.network(&asked.net, level, &mut missing);
        if missing.is_empty() {
            return Ok(Self { read, write, env: asked.env.clone(), net, hosts });
        }
        let (wishes, mut settings): (Vec<_>, Vec<_>) = missing.into_iter().unzip();
        settings.dedup();
        let message = format!("the skill `{}` asks to {}", manifest.name, wishes.join(", and to "));
        Err(Error::new(ErrorKind::Refused, message)
            .with_hint(format!("grant it with {}", settings.join(" "))))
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
            let host = name.parse::<Host>().ok();
            let is_listed = |host| self.hosts.iter().any(|granted| granted.covers(host));
            if !(self.net
                || host.as_ref().is_some_and(is_listed)
                || name == "*" && !self.hosts.is_empty())
            {
                let can_list = level == Level::Sandbox && host.is_some();
                let grant = if can_list { Setting::AllowHost(name) } else { Setting::AllowNet };
                missing.push((format!("reach {name}"), grant.to_string()));
            }
            hosts.extend(host);
        }
        match level {
            _ if asked.iter().any(|name| name == "*") => (self.net, self.hosts.clone()),
            Level::Sandbox => (false, hosts),
            // No lower level can hold a script to its list.
            _ => (!asked.is_empty(), Vec::new()),
        }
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
    }

    /// One line for each grant, for a person to read.
    pub(crate) fn describe(&self) -> Vec<String> {
        let read = self.read.iter().map(|path| format!("read {}", path.display()));
        let write = self.write.iter().map(|path| format!("write {}", path.display()));
        let env = self.env.iter().map(|name| format!("see {name}"));
        let hosts = self.hosts.iter().map(|host| format!("reach {host}"));
        read.chain(write)
            .chain(env)
            .chain(hosts)
            .chain(self.net.then(|| "use the network".into()))
            .collect()
    }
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
