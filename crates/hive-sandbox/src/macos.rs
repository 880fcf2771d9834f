//! Confinement through `sandbox-exec`. On any other system without Landlock it refuses.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use hive_core::{Error, ErrorKind, Result, Setting};

use crate::group::Group;
use crate::process::Stdio;
use crate::{Command, Level, Limits, Policy, Protection};

const BASE: &str = r#"(version 1)
(deny default)
(allow process-fork file-read-metadata sysctl-read ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* file-map-executable (literal "/")
  (subpath "/bin") (subpath "/sbin") (subpath "/usr/bin") (subpath "/usr/lib") (subpath "/usr/libexec")
  (subpath "/usr/share") (subpath "/System/Library") (subpath "/System/Cryptexes")
  (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/Library/Developer/CommandLineTools")
  (subpath "/opt/homebrew/Cellar") (subpath "/usr/local/Cellar") (subpath "/nix/store")
  (subpath "/private/etc/ssl") (subpath "/private/var/db/timezone") (subpath "/private/var/select")
  (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"#;

const NETWORK: &str = r#"(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow file-read* (literal "/private/etc/hosts") (literal "/private/var/run/resolv.conf"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))
"#;

pub(crate) struct Confinement {
    pub(crate) protections: Vec<Protection>,
}

impl Confinement {
    pub(crate) fn new(command: &mut Command, policy: &Policy) -> Result<Self> {
        if !cfg!(target_os = "macos") {
            return Err(refusal(&format!("`{}`", policy.level)).with_hint(format!(
                "{} runs scripts that you trust without confinement",
                Setting::Level("basic")
            )));
        }
        Ok(Self { protections: wrap(command, policy)? })
    }

    #[expect(clippy::unused_self, reason = "as on Linux")]
    pub(crate) fn run(
        &mut self,
        command: &Command,
        stdio: Stdio,
        group: &Group,
    ) -> io::Result<std::process::ExitStatus> {
        crate::process::run_plainly(command, stdio, group)
    }

    #[expect(clippy::unused_self, reason = "as on Linux")]
    pub(crate) fn note_end(&self, _: &Group) {}
}

fn refusal(what: &str) -> Error {
    Error::new(
        ErrorKind::Unavailable,
        format!("{what} cannot be enforced on {}", std::env::consts::OS),
    )
}

/// Paths go in as parameters, so that none can change the profile's text.
fn wrap(command: &mut Command, policy: &Policy) -> Result<Vec<Protection>> {
    let (limits, default) = (policy.limits, Limits::default());
    if policy.uses_proxy() {
        return Err(refusal("a list of hosts, or a secret,"));
    }
    let sizes = |limits: Limits| (limits.memory_mb, limits.processes, limits.disk_mb);
    if sizes(limits) != sizes(default) {
        return Err(refusal("a limit of memory, processes or disk"));
    }
    let is_sandbox = policy.level == Level::Sandbox;
    let mut protections = vec![Protection::SandboxExec];
    let (mut rules, mut args) = (vec![BASE.to_owned()], Vec::<OsString>::new());
    let mut parameter = |path: &Path| {
        let name = format!("PATH_{}", args.len() / 2);
        let mut definition = OsString::from(format!("{name}="));
        definition.push(path.canonicalize().as_deref().unwrap_or(path));
        args.extend(["-D".into(), definition]);
        format!("(param \"{name}\")")
    };
    for (path, writable) in policy.grants() {
        let write = if writable { " file-write*" } else { "" };
        rules.push(format!(
            "(allow file-read* file-map-executable{write} (subpath {}))\n",
            parameter(path)
        ));
    }
    for path in policy.protected() {
        rules.push(format!("(deny file-write* (subpath {}))\n", parameter(path)));
    }
    if is_sandbox && !policy.execute {
        rules.push(format!(
            "(deny process-fork)\n(allow process-exec (literal {}))\n",
            parameter(&command.program)
        ));
        protections.push(Protection::NoExecute);
    } else {
        rules.push("(allow process-exec)\n".into());
    }
    rules.extend(policy.network.then(|| NETWORK.to_owned()));
    protections.extend((!policy.network).then_some(Protection::NoNetwork));
    args.extend(["-p".into(), rules.concat().into()]);
    command.wrap("/usr/bin/sandbox-exec".into(), args);

    if is_sandbox {
        // bash counts a file's size in KiB.
        let (seconds, blocks) =
            (limits.cpu_time().as_secs().max(1), limits.file_size_bytes() / 1024);
        let line = format!("ulimit -t {seconds} -f {blocks} && exec \"$0\" \"$@\"");
        command.wrap("/bin/bash".into(), vec!["-c".into(), line.into()]);
        protections.push(Protection::ResourceLimits);
    }
    Ok(protections)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arguments(policy: &Policy) -> Result<Vec<String>> {
        let mut command = Command::new("/no/python", "/").arg("a.py");
        wrap(&mut command, policy)?;
        let all = [command.program.into_os_string()].into_iter().chain(command.args);
        Ok(all.map(|it| it.into_string().unwrap()).collect())
    }

    #[test]
    fn the_profile_denies_all_but_the_grants() {
        let policy = Policy::new(Level::Strict).read("/no/\") (allow default").write("/no/work");
        let args = arguments(&policy).unwrap();
        assert_eq!(
            args[..6],
            [
                "/usr/bin/sandbox-exec",
                "-D",
                "PATH_0=/no/\") (allow default",
                "-D",
                "PATH_1=/no/work",
                "-p"
            ]
        );
        assert_eq!(args[7..], ["/no/python", "a.py"]);
        let profile = &args[6];
        assert!(
            profile.contains("(deny default)")
                && !profile.contains("allow default")
                && !profile.contains("network")
        );
        assert!(
            profile.contains("executable (subpath (param \"PATH_0\"))")
                && profile.contains("file-write* (subpath (param \"PATH_1\"))")
        );
        let online = arguments(&policy.network(true)).unwrap().remove(6);
        assert!(online.contains("network-outbound"));
        assert_eq!(online.matches('(').count(), online.matches(')').count());
    }

    #[test]
    fn sandbox_adds_limits_and_refuses_what_it_cannot_enforce() {
        let sandbox = Policy::new(Level::Sandbox);
        let line = arguments(&sandbox.clone().execute(false)).unwrap().join(" ");
        assert!(
            line.starts_with("/bin/bash -c ulimit -t 240 -f 1048576")
                && line.contains("(deny process-fork)")
        );
        assert!(arguments(&sandbox.clone().hosts(vec!["a.org".parse().unwrap()])).is_err());
        assert!(arguments(&sandbox.limits(Limits { memory_mb: 1, ..Limits::default() })).is_err());
    }
}
