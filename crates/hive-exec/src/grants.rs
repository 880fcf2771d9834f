//! What a skill's scripts get of what the host allows.

use std::path::{Component, Path, PathBuf};

use hive_core::{Error, ErrorKind, Manifest, Result};

#[derive(Debug, Clone, Default)]
pub(crate) struct Grants {
    pub(crate) read: Vec<PathBuf>,
    pub(crate) write: Vec<PathBuf>,
    pub(crate) env: Vec<String>,
    pub(crate) net: bool,
    pub(crate) hosts: Vec<String>,
}

impl Grants {
    /// What the skill asks for, or all of these if it declares nothing. A request that these do not
    /// cover is refused by name.
    pub(crate) fn for_skill(&self, manifest: &Manifest) -> Result<Self> {
        let Some(asked) = &manifest.permissions else { return Ok(self.clone()) };
        let mut missing = Vec::new();
        let readable = [self.read.as_slice(), &self.write].concat();
        let read = covered(&asked.read, &readable, "read", &mut missing);
        let write = covered(&asked.write, &self.write, "write", &mut missing);
        for name in asked.env.iter().filter(|name| !self.env.contains(name)) {
            missing.push((format!("see {name}"), format!("--allow-env {name}")));
        }
        if !asked.net.is_empty() && !self.net {
            missing.push((format!("reach {}", asked.net.join(", ")), "--allow-net".into()));
        }
        if missing.is_empty() {
            let net = !asked.net.is_empty();
            return Ok(Self { read, write, env: asked.env.clone(), net, hosts: Vec::new() });
        }
        let (wishes, flags): (Vec<_>, Vec<_>) = missing.into_iter().unzip();
        let message = format!("the skill `{}` asks to {}", manifest.name, wishes.join(", and to "));
        Err(Error::new(ErrorKind::Refused, message)
            .with_hint(format!("grant it with {}", flags.join(" "))))
    }

    /// One line for each grant, for a person to read.
    pub(crate) fn describe(&self) -> Vec<String> {
        let read = self.read.iter().map(|path| format!("read {}", path.display()));
        let write = self.write.iter().map(|path| format!("write {}", path.display()));
        let env = self.env.iter().map(|name| format!("see {name}"));
        read.chain(write).chain(env).chain(self.net.then(|| "use the network".into())).collect()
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
        let real = base.canonicalize().ok();
        let place = real.as_deref().unwrap_or(&base);
        if climbs || !granted.iter().any(|grant| place.starts_with(grant)) {
            missing
                .push((format!("{verb} {pattern}"), format!("--allow-{verb} {}", base.display())));
        }
        paths.extend(real);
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
