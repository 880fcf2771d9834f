//! What Landlock's older versions leave open must be closed by the filter.

use std::sync::atomic::Ordering;
use std::{fs, process};

use super::files::PRETENDED_VERSION;
use crate::{Command, Level, Policy};

const ATTEMPTS: &str = r"
import os, signal, socket, subprocess, sys
outside, stranger = sys.argv[1], int(sys.argv[2])
def stop_own_child():
    child = subprocess.Popen(['sleep', '9']); child.terminate(); assert child.wait() == -15
def meet_own_socket():
    server = socket.socket(socket.AF_UNIX); server.bind('s'); server.listen()
    socket.socket(socket.AF_UNIX).connect('s'); os.unlink('s')
attempts = {
    'read': lambda: open(outside).read(),
    'truncate': lambda: os.truncate(outside, 0),
    'open-truncate': lambda: os.open(outside, os.O_RDONLY | os.O_TRUNC),
    'signal': lambda: os.kill(stranger, signal.SIGCONT),
    'pidfd': lambda: signal.pidfd_send_signal(os.pidfd_open(stranger), signal.SIGCONT),
    'unix': lambda: socket.socket(socket.AF_UNIX).connect(sys.argv[3]),
    'own-truncate': lambda: (open('own', 'w').close(), os.truncate('own', 5)),
    'own-signal': stop_own_child,
    'own-unix': meet_own_socket,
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
    let elsewhere = tempfile::tempdir().unwrap();
    let socket = elsewhere.path().join("socket");
    let _listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    let allowed = async |level| {
        fs::write(&outside, "kept").unwrap();
        let command = Command::new(python.lines().next().unwrap(), work.path()).args([
            "-c",
            ATTEMPTS,
            outside.path().to_str().unwrap(),
            &process::id().to_string(),
            socket.to_str().unwrap(),
        ]);
        let mut policy = Policy::new(level).write(work.path());
        for path in python.lines() {
            policy = policy.read(path);
        }
        let output = crate::run(command, policy).await.unwrap();
        assert!(output.succeeded(), "{}", output.stderr);
        output.stdout
    };

    assert_eq!(allowed(Level::Basic).await.split_whitespace().count(), 9);
    for version in 1..=9 {
        PRETENDED_VERSION.store(version, Ordering::SeqCst);
        let sockets = if super::files::landlock_version() == Some(9) { "own-unix " } else { "" };
        assert_eq!(
            allowed(Level::Strict).await,
            format!("own-truncate own-signal {sockets}"),
            "version {version}"
        );
        assert_eq!(fs::read_to_string(&outside).unwrap(), "kept");
    }

    // With no Landlock, bubblewrap stands in where it is installed.
    PRETENDED_VERSION.store(0, Ordering::SeqCst);
    if super::bubblewrap::works() {
        assert_eq!(allowed(Level::Strict).await, "own-truncate own-signal ");
    } else {
        let refusal = crate::run(Command::new("/bin/true", "/"), Policy::new(Level::Strict)).await;
        assert!(refusal.unwrap_err().to_string().contains("`scripts.level: basic`"));
    }
}
