use std::ffi::OsString;
use std::{fs, io};

use hive_core::{Error, ErrorKind, Result};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::system;
use crate::{Command, Policy};

const FORBIDDEN: &[&str] =
    &["mount", "umount2", "pivot_root", "ptrace", "init_module", "finit_module", "bpf"];

/// Makes the command start under gVisor. The folder that is returned must outlast it.
pub(super) fn wrap(command: &mut Command, policy: &Policy) -> Result<TempDir> {
    let runsc = which::which("runsc").map_err(|_| {
        Error::new(ErrorKind::Unavailable, "the back end `gvisor` needs runsc")
            .with_hint("install it (Debian: `apt install runsc`)")
    })?;
    let bundle = write_bundle(&specification(command, policy))
        .map_err(|cause| Error::io("make a folder in", &std::env::temp_dir(), &cause))?;
    // With a proxy, the host's network is a namespace that holds nothing but the proxy's port.
    let network =
        if policy.network || policy.uses_proxy() { "--network=host" } else { "--network=none" };
    let rootless = (!rustix::process::geteuid().is_root()).then_some("--rootless");
    let flags = [network, "--ignore-cgroups", "--oci-seccomp", "--overlay2=none"]
        .into_iter()
        .chain(rootless);
    command.args = flags.map(OsString::from).collect();
    command.args.extend(["--root".into(), bundle.path().join("state").into(), "run".into()]);
    command.args.extend(["--pid-file".into(), bundle.path().join("pid").into()]);
    let id = bundle.path().file_name().unwrap_or_default();
    command.args.extend(["--bundle".into(), bundle.path().into(), id.into()]);
    command.program = runsc;
    command.env.clear();
    command.folder = "/".into();
    Ok(bundle)
}

pub(super) fn has_started(bundle: &TempDir) -> bool {
    bundle.path().join("pid").exists()
}

fn write_bundle(specification: &Value) -> io::Result<TempDir> {
    // The specification holds the granted variables.
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let bundle = tempfile::Builder::new().prefix("hive-gvisor-").permissions(private).tempdir()?;
    fs::create_dir(bundle.path().join("root"))?;
    fs::write(bundle.path().join("config.json"), specification.to_string())?;
    Ok(bundle)
}

/// The command as an OCI runtime specification.
fn specification(command: &Command, policy: &Policy) -> Value {
    let args =
        [command.program.as_os_str()].into_iter().chain(command.args.iter().map(AsRef::as_ref));
    let env =
        command.env.iter().map(|(name, value)| format!("{}={}", name.display(), value.display()));
    let protected = policy.protected().filter(|path| path.exists() && !path.is_symlink());
    let mut mounts = system::mounts(policy, policy.grants());
    mounts.extend(protected.map(|path| (path.clone(), false)));
    let mounts = mounts.into_iter().map(|(path, writable)| {
        let (path, access) = (path.to_string_lossy(), if writable { "rw" } else { "ro" });
        json!({ "type": "bind", "source": path, "destination": path, "options": ["rbind", access] })
    });
    // Python's `multiprocessing` keeps its locks here.
    let shared = json!({ "type": "tmpfs", "source": "tmpfs", "destination": "/dev/shm" });
    let limit = |name: &str, value: u64| json!({ "type": name, "soft": value, "hard": value });
    let mut calls = vec![json!({ "names": FORBIDDEN, "action": "SCMP_ACT_KILL" })];
    // gVisor loads the first program itself.
    if !policy.execute {
        calls.push(json!({ "names": ["execve", "execveat"], "action": "SCMP_ACT_ERRNO" }));
    }
    json!({
        "ociVersion": "1.0.0",
        "root": { "path": "root", "readonly": true },
        "process": {
            "user": { "uid": 0, "gid": 0 },
            "args": args.map(|arg| arg.to_string_lossy()).collect::<Vec<_>>(),
            "env": env.collect::<Vec<_>>(),
            "cwd": command.folder.to_string_lossy(),
            "noNewPrivileges": true,
            "rlimits": [limit("RLIMIT_FSIZE", policy.limits.file_size_bytes())],
        },
        "mounts": std::iter::once(shared).chain(mounts).collect::<Vec<_>>(),
        "linux": {
            "namespaces": [{ "type": "pid" }, { "type": "mount" }, { "type": "ipc" }, { "type": "uts" }],
            "seccomp": { "defaultAction": "SCMP_ACT_ALLOW", "syscalls": calls },
        },
    })
}
