//! Confinement through `sandbox-exec`. On any other system without Landlock it refuses.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use hive_core::{Error, ErrorKind, Result, Setting};

use crate::group::Group;
use crate::process::Stdio;
use crate::{Command, Level, Limits, Policy, Protection};

const BASE: &str = include_str!("macos/base.sb");

const NETWORK: &str = r#"(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow file-read* (literal "/private/etc/hosts") (literal "/private/var/run/resolv.conf"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
(allow sysctl-read (sysctl-name-prefix "net.routetable."))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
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

/// The `python3` of a framework, as Homebrew's, Xcode's and python.org's are, only starts this program.
fn framework_program(python: &Path) -> Option<PathBuf> {
    let version = python.ancestors().nth(2).filter(|version| {
        version.ancestors().nth(2).and_then(Path::extension).is_some_and(|it| it == "framework")
    })?;
    Some(version.join("Resources/Python.app/Contents/MacOS/Python"))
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
        let real = command.program.canonicalize().unwrap_or_else(|_| command.program.clone());
        rules.extend(
            framework_program(&real)
                .map(|path| format!("(allow process-exec (literal {}))\n", parameter(&path))),
        );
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
                && !profile.contains("(allow network")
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
    fn runtimes_get_their_settings_and_no_script_gets_other_programs_variables() {
        let pattern = BASE.split("(regex #\"").nth(1).unwrap().split('"').next().unwrap();
        let is_readable = |path| regex_lite::Regex::new(pattern).unwrap().is_match(path);
        assert!(
            is_readable("/opt/homebrew/etc/openssl@3/openssl.cnf")
                && is_readable("/usr/local/etc/ca-certificates/cert.pem")
        );
        assert!(
            !is_readable("/opt/homebrew/etc/openssl@3/private/a.key")
                && !is_readable("/opt/homebrew/etc/redis.conf")
        );
        let prefixes = BASE
            .split("(sysctl-name-prefix \"")
            .skip(1)
            .map(|rest| rest.split('"').next().unwrap());
        assert!(prefixes.into_iter().all(|prefix| !"kern.procargs2".starts_with(prefix)));

        let version = "/Library/Frameworks/Python.framework/Versions/3.13";
        let program = framework_program(format!("{version}/bin/python3.13").as_ref());
        assert_eq!(
            program,
            Some(format!("{version}/Resources/Python.app/Contents/MacOS/Python").into())
        );
        assert_eq!(framework_program("/opt/homebrew/Cellar/node/26/bin/node".as_ref()), None);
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
