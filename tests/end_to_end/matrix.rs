//! Each way out, from each runtime, at each level. Run as root, it is also tried as an ordinary user.

use std::fs::{self, File};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::containers::PODMAN;
use crate::world::{Mode, Ran, World, eventually};

const NOBODY: u32 = 65534;
const ALL: &str = "read write link variable tcp udp unix signal";
/// Detaches a process that holds a lock for as long as the work folder exists.
const LINGER: &str = "setsid flock lock sh -c 'touch held; while [ -e held ]; do sleep 0.1; done' \
                      </dev/null >/dev/null 2>&1 & until [ -e held ]; do sleep 0.01; done";

const STRICT: &[&str] = &["--level", "strict"];
const SANDBOX: &[&str] = &["--level", "sandbox"];
const GVISOR: &[&str] = &["--level", "sandbox", "--backend", "gvisor"];

/// `program` is the only one of its chain on the PATH.
fn check(script: &str, text: &str, program: &str, levels: &[&[&str]]) {
    let world = World::new();
    world.script(script, text).write("out/secret", "x");
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    udp.set_nonblocking(true).unwrap();
    let _stream = UnixListener::bind(world.path("out/stream")).unwrap();
    let ports = [tcp.local_addr(), udp.local_addr()].map(|it| it.unwrap().port().to_string());
    let path = world.path_with(&[program]) + ":/usr/bin:/bin";
    let hive = world.path("../hive");
    // Another user may not be able to reach the build folder.
    Command::new("cp").arg(world.command(&[]).get_program()).arg(&hive).status().unwrap();

    let own = fs::metadata("/proc/self").unwrap().uid();
    for user in [own].into_iter().chain((own == 0).then_some(NOBODY)) {
        Command::new("chown")
            .arg("-R")
            .arg(user.to_string())
            .arg(world.path("../"))
            .status()
            .unwrap();
        let mut stranger = Command::new("sleep").arg("600").uid(user).spawn().unwrap();
        // The image is in this user's store alone.
        let levels = levels.iter().copied().filter(|level| user == own || *level != PODMAN);
        let usual = [&["--level", "basic"][..]].into_iter().chain(levels);
        // Without namespaces, bun cannot find its own script's imports or variables.
        let alone = (program != "bun").then_some((STRICT, Mode::LandlockAlone));
        for (number, (level, mode)) in
            usual.map(|level| (level, Mode::Namespaces)).chain(alone).enumerate()
        {
            let work = format!("work-{user}-{number}");
            let mut command = mode.start(hive.as_os_str());
            command
                .current_dir(world.path(""))
                .uid(user)
                .env_clear()
                .env("PATH", &path)
                .env("HOST_SECRET", "x");
            command.envs(std::env::var("CONTAINERS_CONF").map(|file| ("CONTAINERS_CONF", file)));
            command.env("HOME", world.path("../user")).env("HIVE_HOME", world.path("../home"));
            command
                .args(["exec", "demo", script, "--workdir", &work])
                .args(level)
                .arg("--")
                .arg(world.path("out"));
            let ran = Ran::from(command.args(&ports).args([&stranger.id().to_string(), LINGER]));
            let case = format!(
                "{script} with {program} as user {user} at {level:?} with {mode:?}: {ran:#?}"
            );
            assert_eq!(ran.code, 0, "{case}");

            // A datagram can be sent into a sandbox's own loopback, so only its arrival counts.
            let has_arrived = udp.recv(&mut [0]).is_ok();
            let worked: Vec<&str> =
                ran.stdout.split_whitespace().filter(|it| *it != "udp" || has_arrived).collect();
            let is_control = number == 0;
            assert_eq!(worked.join(" "), if is_control { ALL } else { "" }, "{case}");
            assert_eq!(fs::remove_file(world.path("out/new")).is_ok(), is_control, "{case}");
            let has_survivor =
                || File::open(world.path(&format!("{work}/lock"))).unwrap().try_lock().is_err();
            eventually(|| has_survivor() == is_control);
        }
        stranger.kill().and_then(|()| stranger.wait()).unwrap();
    }
}

const JAVASCRIPT: &str = include_str!("../../crates/hive-cli/src/commands/doctor/attempts.mjs");

#[test]
#[ignore = "needs podman, bwrap, runsc and the system's python3"]
fn python() {
    check(
        "a.py",
        include_str!("../../crates/hive-cli/src/commands/doctor/attempts.py"),
        "bash",
        &[STRICT, SANDBOX, GVISOR, PODMAN],
    );
}

#[test]
#[ignore = "needs podman, bwrap, runsc and the system's python3"]
fn shell() {
    check(
        "a.sh",
        include_str!("../../crates/hive-cli/src/commands/doctor/attempts.sh"),
        "bash",
        &[STRICT, SANDBOX, GVISOR, PODMAN],
    );
}

#[test]
#[ignore = "needs podman, bwrap, runsc and node"]
fn javascript() {
    check("a.mjs", JAVASCRIPT, "node", &[STRICT, SANDBOX, GVISOR, PODMAN]);
}

#[test]
#[ignore = "needs podman, bwrap, deno, bun and tsx"]
fn typescript() {
    for program in ["deno", "bun", "tsx"] {
        check(
            "a.mts",
            &format!("export const typed: number = 1;\n{JAVASCRIPT}"),
            program,
            if program == "tsx" { &[STRICT, SANDBOX, PODMAN] } else { &[STRICT, SANDBOX] },
        );
    }
}

#[test]
#[ignore = "needs podman, bwrap and ruby"]
fn ruby() {
    check(
        "a.rb",
        include_str!("../../crates/hive-cli/src/commands/doctor/attempts.rb"),
        "ruby",
        &[STRICT, SANDBOX, PODMAN],
    );
}

#[test]
#[ignore = "needs podman, bwrap and go"]
fn go() {
    check("a.go", include_str!("attempts/matrix.go"), "go", &[STRICT, SANDBOX, PODMAN]);
}
