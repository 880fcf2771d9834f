use std::ffi::OsString;
use std::path::Path;
use std::sync::LazyLock;

use hive_core::{Error, ErrorKind, Result};

use super::system;
use crate::{Command, Policy};

/// Whether bubblewrap is installed and allowed to make namespaces. It is tried once.
pub(super) fn works() -> bool {
    static WORKS: LazyLock<bool> = LazyLock::new(|| {
        let trial =
            duct::cmd!("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true");
        trial.stdin_null().stdout_null().stderr_null().run().is_ok()
    });
    *WORKS
}

/// Makes the command start inside bubblewrap, in a file system that holds only its grants.
pub(super) fn wrap(command: &mut Command, policy: &Policy) -> Result<()> {
    let bwrap = which::which("bwrap").map_err(|_| {
        Error::new(ErrorKind::Unavailable, "the level `sandbox` needs bubblewrap")
            .with_hint("install it (Debian: `apt install bubblewrap`)")
    })?;
    let mut args = Vec::<OsString>::new();
    let mut add = |flag: &str, paths: &[&Path]| {
        args.push(flag.into());
        args.extend(paths.iter().map(OsString::from));
    };
    add("--unshare-all", &[]);
    add("--die-with-parent", &[]);
    add("--cap-drop", &[Path::new("ALL")]);
    // With a proxy, the namespace that is shared is already one of the command's own.
    if policy.network || policy.uses_proxy() {
        add("--share-net", &[]);
    }
    add("--proc", &[Path::new("/proc")]);
    add("--dev", &[Path::new("/dev")]);
    let mounts = system::mounts(policy, policy.kernel_grants());
    for (path, writable) in &mounts {
        // Each mount takes time, so a link into another one, such as `/bin`, stays a link.
        let target = path.canonicalize().ok().filter(|it| it != path);
        match target.filter(|target| mounts.iter().any(|(other, _)| target.starts_with(other))) {
            Some(target) if path.is_symlink() => add("--symlink", &[&target, path]),
            _ => add(if *writable { "--bind" } else { "--ro-bind" }, &[path, path]),
        }
    }
    add("--remount-ro", &[Path::new("/")]);
    add("--chdir", &[&command.folder]);
    // bubblewrap itself is not confined, so nothing of the command's may steer its loader.
    command.folder = "/".into();
    for (name, value) in
        command.env.extract_if(.., |name, _| name.as_encoded_bytes().starts_with(b"LD_"))
    {
        add("--setenv", &[Path::new(&name), Path::new(&value)]);
    }
    add("--", &[]);
    command.wrap(bwrap, args);
    Ok(())
}
