//! Runs one command in a container that has started.

use std::ffi::OsStr;
use std::io::Write;
use std::sync::atomic::Ordering;

use hive_core::{Error, ErrorKind, Result};

use super::flags::CONTROL;
use super::instance::Container;
use super::paths;
use crate::group::Group;
use crate::process::{Exit, Stdio, from_shell, run_plainly};
use crate::{Command, Policy, Protection};

/// Kills the processes that have the variable in `$1`, and their groups. An engine cannot end a command itself.
const KILL: &str = r#"for _ in 1 2 3 4 5; do
  found=$(grep -lsF "$1" /proc/[0-9]*/environ)
  [ -n "$found" ] || exit 0
  for path in $found; do path=${path%/*}; kill -9 "-${path##*/}" "${path##*/}" 2>/dev/null; done
done; exit 1"#;

pub(super) fn run(
    container: &Container,
    mut command: Command,
    policy: &Policy,
    stdio: Stdio,
    group: &Group,
) -> Result<Exit> {
    let quota = container.renew_quota(policy)?;
    if let Some(proxy) = &container.proxy {
        proxy.point(&mut command);
    }
    let helper = (!policy.execute).then(|| {
        container.helper("without-exec", "a skill's `permissions` with no `execute: true`")
    });
    let windows_folders = cfg!(windows).then(|| {
        container.layout.mounts().iter().map(|mount| paths::outside(&mount.target)).collect()
    });
    let text = script(
        &command,
        policy,
        helper.transpose()?.as_ref().map_or(&[], |helper| helper),
        windows_folders.as_ref(),
    )?;
    // In a file, since every user of the machine can read a command line.
    let folder = container.control_folder();
    let file = tempfile::NamedTempFile::with_prefix_in("job-", &folder)
        .and_then(|mut file| file.write_all(text.as_bytes()).map(|()| file));
    let file = file.map_err(|cause| Error::io("write in", &folder, &cause))?.into_temp_path();
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let mark = format!("HIVE_JOB={name}");
    let flags = container
        .exec_flags(&["--interactive", "--env", &mark], &["sh", &format!("{CONTROL}/{name}")]);
    let program = &container.image.0.engine.program;
    let client = Command::new(program, &folder).args(flags).envs(std::env::vars_os());

    container.commands.fetch_add(1, Ordering::Relaxed);
    let status = run_plainly(&client, stdio, group);
    // Without its file, a command that the engine has yet to start does nothing.
    drop(file);
    if group.findings().was_interrupted && container.exec(&["sh", "-c", KILL, "sh", &mark]).is_err()
    {
        container.stop(None);
    }
    let excess = quota.excess();
    if excess.is_some() {
        container.stop(excess.clone());
    }
    let ended = container.check_limits().err();
    container.commands.fetch_sub(1, Ordering::Relaxed);

    if let Some(proxy) = &container.proxy {
        proxy.report_denials(group);
    }
    group.note(|findings| findings.disk_full = quota.was_full || excess.is_some());
    let code = match (ended, status.map_err(|cause| Error::io("run", program, &cause))?.code()) {
        (Some(reason), _) => Err(reason),
        (None, Some(code)) => from_shell(code),
        (None, None) => Err("was cut off from its container".to_owned()),
    };
    Ok(Exit { code, protections: protections(policy) })
}

/// What the container's shell runs. With the folders of a host that is Windows, paths into them are translated.
fn script(
    command: &Command,
    policy: &Policy,
    helper: &[String],
    windows_folders: Option<&Vec<String>>,
) -> Result<String> {
    let inside = |text: &OsStr| match (text.to_string_lossy(), windows_folders) {
        (text, Some(folders)) => paths::translate_argument(&text, folders),
        (text, None) => text.into_owned(),
    };
    let quote = |text: &str| {
        let quoted = shlex::try_quote(text).map(std::borrow::Cow::into_owned);
        quoted.map_err(|_| {
            Error::new(ErrorKind::InvalidInput, "the arguments cannot be passed: one has a NUL")
                .with_hint("pass binary data in a file or on stdin")
        })
    };
    let mut lines = vec![format!("cd {} || exit", quote(&inside(command.folder.as_ref()))?)];
    lines.push(format!("ulimit -f {}", policy.limits.file_size_bytes() / 512));
    if !policy.is_warm_process {
        // The lower one gives the signal that names the cause.
        let seconds = policy.limits.cpu_time().as_secs().clamp(1, u32::MAX.into());
        lines.push(format!("ulimit -S -t {seconds}; ulimit -H -t {}", seconds + 2));
    }
    let mut words = Vec::new();
    for (name, value) in &command.env {
        let (name, mut value) = (name.to_string_lossy(), inside(value));
        if windows_folders.is_some() && name.ends_with("PATH") {
            value = value.replace(';', ":");
        }
        let is_plain = !name.starts_with(|c: char| c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let assignment = quote(&format!("{name}={value}"))?;
        if is_plain {
            lines.push(format!("export {assignment}"));
        } else {
            words.extend(["env".into(), "--".into(), assignment]);
        }
    }
    for word in helper.iter().cloned().chain(
        [command.program.as_os_str()]
            .into_iter()
            .chain(command.args.iter().map(AsRef::as_ref))
            .map(inside),
    ) {
        words.push(quote(&word)?);
    }
    // Only a command that may start programs can leave one running.
    let ending = if policy.execute && !policy.is_warm_process {
        format!(". {CONTROL}/relay.sh")
    } else {
        "start".into()
    };
    Ok(format!("start() (\n{}\nexec {}\n)\n{ending}\n", lines.join("\n"), words.join(" ")))
}

fn protections(policy: &Policy) -> Vec<Protection> {
    let mut all = vec![
        Protection::Timeout,
        Protection::OutputCap,
        Protection::Container,
        Protection::Watchdog,
        Protection::ResourceLimits,
    ];
    all.extend((!policy.network && !policy.uses_proxy()).then_some(Protection::NoNetwork));
    all.extend(policy.uses_proxy().then_some(Protection::HostProxy));
    all.extend((!policy.execute).then_some(Protection::NoExecute));
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Level;

    #[test]
    fn a_command_from_windows_has_the_containers_paths() {
        let command = Command::new("/usr/bin/python3", r"C:\work")
            .arg(r"C:\skills\a b\x.py")
            .envs([("PATH", r"C:\skills\bin;/usr/bin")]);
        let folders = vec![r"C:\work".into(), r"C:\skills".into()];
        let text = script(&command, &Policy::new(Level::Sandbox), &[], Some(&folders)).unwrap();
        for line in [
            "cd /mnt/c/work ||",
            "export 'PATH=/mnt/c/skills/bin:/usr/bin'",
            "exec /usr/bin/python3 '/mnt/c/skills/a b/x.py'",
        ] {
            assert!(text.contains(line), "{line} in {text}");
        }
    }
}
