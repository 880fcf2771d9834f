//! Limits that somebody else sets for a host's scripts. They take away, and never add.

use std::fmt;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use hive_core::{Error, ErrorKind, Events, Result, Setting};
use hive_sandbox::{Host, Level};
use serde::Deserialize;

use crate::grants::Grants;
use crate::{Runtime, Scripts};

/// The most that scripts may have, under the keys of `scripts` in a configuration.
/// A key that is left out changes nothing.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PolicyCap {
    enabled: Option<bool>,
    level: Option<Level>,
    timeout: Option<NonZeroU64>,
    memory: Option<NonZeroU64>,
    disk: Option<NonZeroU64>,
    require_approval: Option<bool>,
    commands: Option<bool>,
    allowed_runtimes: Option<Vec<Runtime>>,
    allow_read: Option<Vec<PathBuf>>,
    allow_write: Option<Vec<PathBuf>>,
    allow_env: Option<Vec<String>>,
    allow_net: Option<bool>,
    allow_hosts: Option<Vec<String>>,
    /// Each with its name and its host.
    #[serde(skip)]
    secrets: Vec<(String, Host, SecretValue)>,
}

/// A secret that was given as it is, and not as a variable of the host's.
#[derive(Clone)]
pub(crate) struct SecretValue(pub(crate) String);

impl fmt::Debug for SecretValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

impl PolicyCap {
    /// One under which no script runs.
    pub fn off() -> Self {
        Self { enabled: Some(false), ..Self::default() }
    }

    /// Adds a secret of the caller's own, which scripts may use with a host that they can reach
    /// anyway, and never see.
    pub fn secret(mut self, name: &str, host: &str, value: &str) -> Result<Self> {
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_name || value.trim().is_empty() || value.trim().contains(char::is_control) {
            let message = "a secret needs a variable's name, and a value of one line";
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        self.secrets.push((name.into(), host.parse()?, SecretValue(value.into())));
        Ok(self)
    }

    /// Refuses a host that these scripts may not reach, and warns of more memory than they get.
    pub(crate) fn check_within(&self, scripts: &Scripts, events: &Events) -> Result<()> {
        let mut hosts = Vec::new();
        for host in self.allow_hosts.iter().flatten() {
            hosts.push(host.parse::<Host>()?);
        }
        if let Some((name, ..)) =
            self.secrets.iter().find(|(_, host, _)| !hosts.iter().any(|it| it.covers(host)))
        {
            let message = format!("the host of the secret {name} is not among the allowed ones");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let is_granted = |host: &Host| {
            scripts
                .all_grants()
                .any(|grants| grants.net || grants.hosts.iter().any(|it| it.covers(host)))
        };
        if let Some(host) = hosts.iter().find(|host| !is_granted(host)) {
            let hint =
                format!("the host can allow it with {}", Setting::AllowHost(&host.to_string()));
            return Err(Error::new(ErrorKind::Refused, format!("scripts may not reach {host}"))
                .with_hint(hint));
        }
        if self.memory.is_some_and(|memory| memory.get() > scripts.limits.memory_mb) {
            events.warn(format!(
                "scripts get only the {} MB of memory that the host allows",
                scripts.limits.memory_mb
            ));
        }
        Ok(())
    }

    /// Refuses a host that is none.
    pub fn check(&self) -> Result<()> {
        self.allow_hosts.iter().flatten().try_for_each(|it| it.parse::<Host>().map(drop))
    }

    /// Turns its paths into this machine's real ones, and drops those that are not here. It blocks.
    pub fn resolve_paths(&mut self) {
        for paths in [&mut self.allow_read, &mut self.allow_write].into_iter().flatten() {
            *paths = paths.iter().filter_map(|it| it.canonicalize().ok()).collect();
        }
    }

    /// What is left of a checked policy. Its level rises to one that can hold the new limits.
    pub(crate) fn lower(&self, mut scripts: Scripts) -> Scripts {
        // Left open, it would turn on when the level rises.
        let commands = scripts.offers_commands() && self.commands != Some(false);
        scripts = scripts.commands(commands);
        scripts.enabled &= self.enabled != Some(false);
        scripts.require_approval |= self.require_approval == Some(true);
        let limits = &mut scripts.limits;
        limits.timeout = self
            .timeout
            .map_or(Duration::MAX, |it| Duration::from_secs(it.get()))
            .min(limits.timeout);
        limits.memory_mb = self.memory.map_or(u64::MAX, NonZeroU64::get).min(limits.memory_mb);
        limits.disk_mb = self.disk.map_or(u64::MAX, NonZeroU64::get).min(limits.disk_mb);
        if let Some(most) = &self.allowed_runtimes {
            scripts.runtimes.get_or_insert_with(|| most.clone()).retain(|it| most.contains(it));
        }
        for grants in scripts.own_grants.values_mut().chain([&mut scripts.grants]) {
            self.narrow(grants);
            // The host's variable of such a name must not stand in for the caller's value anywhere.
            let is_given = |name: &String| self.secrets.iter().any(|(given, ..)| given == name);
            grants.secrets.retain(|(name, _)| !is_given(name));
            grants.env.retain(|name| !is_given(name));
            for (name, host, _) in &self.secrets {
                if grants.hosts.iter().any(|allowed| allowed.covers(host)) {
                    grants.secrets.push((name.clone(), host.clone()));
                }
            }
        }
        scripts
            .secret_values
            .extend(self.secrets.iter().map(|(name, _, value)| (name.clone(), value.clone())));
        // At `basic` a script has every path and the network, whatever is granted.
        let limits_paths = self.allow_read.is_some() || self.allow_write.is_some();
        if self.limits_network() || limits_paths || self.memory.or(self.disk).is_some() {
            scripts.level = scripts.level.max(Level::Strict);
        }
        scripts.level = scripts.level.max(self.level.unwrap_or(Level::Basic));
        scripts
    }

    fn limits_network(&self) -> bool {
        self.allow_net.map_or(self.allow_hosts.is_some(), |allowed| !allowed)
    }

    fn narrow(&self, grants: &mut Grants) {
        for (own, most) in
            [(&mut grants.read, &self.allow_read), (&mut grants.write, &self.allow_write)]
        {
            if let Some(most) = most {
                *own = overlap(own, most, |outer, inner| inner.starts_with(outer));
            }
        }
        if let Some(most) = &self.allow_env {
            grants.env.retain(|name| most.contains(name));
            grants.secrets.retain(|(name, _)| most.contains(name));
        }
        if self.limits_network() {
            let most: Vec<Host> =
                self.allow_hosts.iter().flatten().filter_map(|it| it.parse().ok()).collect();
            grants.secrets.retain(|(_, host)| most.iter().any(|allowed| allowed.covers(host)));
            grants.hosts =
                if grants.net { most } else { overlap(&grants.hosts, &most, Host::covers) };
            grants.net = false;
        }
    }
}

/// What both lists allow.
fn overlap<T: Clone>(own: &[T], most: &[T], covers: impl Fn(&T, &T) -> bool) -> Vec<T> {
    let within = |inner: &[T], outer: &[T]| -> Vec<T> {
        inner.iter().filter(|it| outer.iter().any(|outer| covers(outer, it))).cloned().collect()
    };
    [within(own, most), within(most, own)].concat()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_policy_cap_takes_away_and_never_adds() {
        let lowered = |own: Scripts, most| {
            let scripts =
                serde_json::from_value::<PolicyCap>(most).unwrap().lower(own.checked().unwrap());
            let mut grants = scripts.grants.describe();
            grants.dedup();
            format!(
                "{} {} {:?} {}",
                scripts.level,
                scripts.offers_commands(),
                scripts.limits.timeout,
                grants.join(", ")
            )
        };
        let wide = json!({
            "enabled": true, "level": "basic", "timeout": 999, "commands": true, "allow_net": true,
            "allow_read": ["/"], "allow_write": ["/"], "allow_env": ["KEY"], "allow_hosts": ["a.org"],
        });
        let sandboxed =
            Scripts::on().level(Level::Sandbox).allow_host("*.a.org").allow_host("b.org");
        for (own, most, expected) in [
            (Scripts::on().commands(false), wide.clone(), "strict false 120s "),
            (Scripts::default(), wide, "strict false 120s "),
            (
                Scripts::on().level(Level::Basic),
                json!({ "allow_net": false, "timeout": 2 }),
                "strict false 2s ",
            ),
            (
                Scripts::on().allow_net(true),
                json!({ "allow_hosts": ["a.org"] }),
                "strict true 120s reach a.org",
            ),
            (
                sandboxed,
                json!({ "allow_hosts": ["x.a.org", "c.org"] }),
                "sandbox true 120s reach x.a.org",
            ),
            (
                Scripts::on().secret("A@a.org").secret("B@b.org").secret("C@a.org"),
                json!({ "allow_env": ["A", "B"], "allow_hosts": ["a.org"] }),
                "strict true 120s reach a.org, use A with a.org",
            ),
            (
                Scripts::on().allow_env("A").allow_env("B"),
                json!({ "allow_env": ["B", "C"] }),
                "strict true 120s see B",
            ),
            (
                Scripts::on().allow_read("/usr"),
                json!({ "allow_read": ["/usr/lib", "/etc"] }),
                "strict true 120s read /usr/lib",
            ),
        ] {
            assert_eq!(lowered(own, most), expected);
        }
    }
}
