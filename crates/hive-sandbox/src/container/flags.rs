//! The engine's command line. Nothing here touches the machine, so its tests run everywhere.

use super::image::{Engine, Facts};
use super::layout::Mount;
use super::paths;
use crate::{Backend, Policy};

/// Where a container has Hive's own files.
pub(super) const CONTROL: &str = "/.hive";
const NOBODY: u32 = 65534;
/// Those of the shell that starts a command and carries its output.
const OWN_PROCESSES: usize = 10;
/// The engine's limit counts threads too, and is only there for when the watchdog cannot keep up.
const THREADS_A_PROCESS: usize = 16;
/// Both engines pass these in unasked, and they may hold a password.
const PROXY_VARIABLES: [&str; 5] =
    ["http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy"];

/// The user and group in the container whose files are the host user's.
pub(super) fn user(engine: &Engine) -> (u32, u32) {
    #[cfg(unix)]
    let own = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    // Windows' files belong to whoever asks.
    #[cfg(not(unix))]
    let own = (1000, 1000);
    if engine.is_rootless { (0, 0) } else { own }
}

/// Starts a container that lasts until its stdin ends.
pub(super) fn run(image: &Facts, name: &str, policy: &Policy, mounts: &[&Mount]) -> Vec<String> {
    let (engine, limits) = (&image.engine, policy.limits);
    let fixed = "run --rm --interactive --pull=never --read-only --cap-drop=ALL --security-opt=no-new-privileges \
        --security-opt=label=disable --no-healthcheck --log-driver=none --workdir=/ --entrypoint=sh --label=hive";
    let mut flags: Vec<String> = fixed.split(' ').map(Into::into).collect();
    // The first process is another user's, so that no script can keep it from ending.
    let keeper = if user(engine).0 == NOBODY { NOBODY - 1 } else { NOBODY };
    flags.extend([
        format!("--name={name}"),
        format!("--user={keeper}:{keeper}"),
        format!("--network={}", if policy.network { "host" } else { "none" }),
        format!(
            "--tmpfs=/dev/shm:rw,nosuid,nodev,mode=1777,size={}m",
            limits.memory_mb.min(1 << 20)
        ),
    ]);
    if engine.backend == Backend::Podman {
        flags.extend(["--read-only-tmpfs=false", "--image-volume=ignore"].map(Into::into));
    }
    if engine.remaps_users {
        flags.push("--userns=host".into());
    }
    let processes = limits.processes.min(1 << 16) + OWN_PROCESSES;
    if engine.limits_processes {
        flags.push(format!("--pids-limit={}", processes * THREADS_A_PROCESS));
    }
    // The engine's own processes in the container need a little too.
    let megabytes = limits.memory_mb.min(1 << 30);
    if engine.limits_memory {
        flags.extend(["memory", "memory-swap"].map(|flag| format!("--{flag}={}m", megabytes + 16)));
    }
    for name in PROXY_VARIABLES {
        flags.extend([format!("--env={name}="), format!("--env={}=", name.to_uppercase())]);
    }
    flags.extend(mounts.iter().map(|mount| mount_flag(mount)));
    flags.extend([image.id.clone(), format!("{CONTROL}/keeper.sh")]);
    flags.extend([megabytes.to_string(), processes.to_string()]);
    flags
}

/// Starts a program in it, as the user.
pub(super) fn exec(engine: &Engine, name: &str, options: &[&str], program: &[&str]) -> Vec<String> {
    let (user, group) = user(engine);
    let user = format!("--user={user}:{group}");
    [&["exec", &*user], options, &[name], program].concat().into_iter().map(Into::into).collect()
}

/// Its value is a line of CSV.
fn mount_flag(mount: &Mount) -> String {
    let field = |name: &str, path: String| {
        if path.contains([',', '"', '\n']) {
            format!("\"{name}={}\"", path.replace('"', "\"\""))
        } else {
            format!("{name}={path}")
        }
    };
    let source = field("source", paths::outside(&mount.source));
    let target = field("target", paths::inside(&mount.target));
    format!(
        "--mount=type=bind,{source},{target}{}",
        if mount.is_writable { "" } else { ",readonly" }
    )
}

#[cfg(all(test, unix))]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Level;

    #[test]
    fn dockers_flags_follow_what_its_daemon_says_of_itself() {
        let flags = |info, policy: Policy| {
            let engine = Engine::from_info(Backend::Docker, "docker".into(), &info);
            let image =
                Facts { engine, name: "a".into(), id: "ab12".into(), architecture: "amd64".into() };
            let mount = Mount {
                source: "/a,readonly=false".into(),
                target: "/b \"c\"".into(),
                is_writable: false,
            };
            (run(&image, "hive-1", &policy, &[&mount]).join(" "), user(&image.engine))
        };
        let policy = Policy::new(Level::Sandbox);
        let (usual, _) = flags(
            json!({ "MemoryLimit": true, "SecurityOptions": ["name=userns"] }),
            policy.clone(),
        );
        let mount = r#"--mount=type=bind,"source=/a,readonly=false","target=/b ""c""",readonly ab12 /.hive/keeper.sh"#;
        for flag in [
            "--network=none",
            "--memory=2064m",
            "--userns=host",
            "--cap-drop=ALL",
            "--pull=never",
            mount,
        ] {
            assert!(usual.contains(flag), "{flag} in {usual}");
        }
        assert!(!usual.contains("--image-volume") && !usual.contains("--pids-limit"));
        let (rootless, user) =
            flags(json!({ "SecurityOptions": ["name=rootless"] }), policy.network(true));
        assert!(
            user == (0, 0) && rootless.contains("--network=host") && !rootless.contains("--memory")
        );
    }
}
