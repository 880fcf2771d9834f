//! What Landlock's older versions leave open must be closed by the filter.

use std::sync::atomic::Ordering;
use std::{fs, process};

use super::files::PRETENDED_VERSION;
use crate::{Command, Level, Policy};

const ATTEMPTS: &str = r"
import os, signal, subprocess, sys
outside, stranger = sys.argv[1], int(sys.argv[2])
def stop_own_child():
    child = subprocess.Popen(['sleep', '9']); child.terminate(); assert child.wait() == -15
attempts = {
    'read': lambda: open(outside).read(),
    'truncate': lambda: os.truncate(outside, 0),
    'open-truncate': lambda: os.open(outside, os.O_RDONLY | os.O_TRUNC),
    'signal': lambda: os.kill(stranger, signal.SIGCONT),
    'pidfd': lambda: signal.pidfd_send_signal(os.pidfd_open(stranger), signal.SIGCONT),
    'own-truncate': lambda: (open('own', 'w').close(), os.truncate('own', 5)),
    'own-signal': stop_own_child,
}
for name, attempt in attempts.items():
    try: attempt(); print(name, end=' ')
    except OSError: pass
";

#[tokio::test]
async fn every_landlock_version_gives_the_same_denials() {
    let python = duct::cmd!(
        "python3",
        "-Ic",
        "import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep='\\n')"
    );
    let python = python.read().unwrap();
    let (work, outside) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let allowed = async |level| {
        fs::write(&outside, "kept").unwrap();
        let command = Command::new(python.lines().next().unwrap(), work.path()).args([
            "-c",
            ATTEMPTS,
            outside.path().to_str().unwrap(),
            &process::id().to_string(),
        ]);
        let policy = python.lines().fold(Policy::new(level).write(work.path()), Policy::read);
        let output = crate::run(command, policy).await.unwrap();
        assert!(output.succeeded(), "{}", output.stderr);
        output.stdout
    };

    assert_eq!(allowed(Level::Basic).await.split_whitespace().count(), 7);
    for version in 1..=6 {
        PRETENDED_VERSION.store(version, Ordering::SeqCst);
        assert_eq!(allowed(Level::Strict).await, "own-truncate own-signal ", "version {version}");
        assert_eq!(fs::read_to_string(&outside).unwrap(), "kept");
    }

    PRETENDED_VERSION.store(0, Ordering::SeqCst);
    let refusal = crate::run(Command::new("/bin/true", "/"), Policy::new(Level::Strict)).await;
    assert!(refusal.unwrap_err().to_string().contains("--level basic"));
}
