//! What `strict` denies, each against an unconfined control, and what it must not break.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::process::{Command, Stdio};

use hive_facade::ScriptCall;
use serde_json::json;

use crate::world::{Ran, World, assert_has, eventually};

/// The ways out that work with these flags.
fn ways_out(permissions: Option<&str>, flags: &[&str]) -> String {
    let world = World::new();
    world.script("try.py", include_str!("attempts.py")).write("out/secret", "x");
    if let Some(permissions) = permissions {
        world.script(
            "skill.json",
            &format!(r#"{{"permissions": {permissions}}}"#).replace("OUT", &world.shown("out")),
        );
    }
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let _stream = UnixListener::bind(world.path("out/stream")).unwrap();
    let _datagram = UnixDatagram::bind(world.path("out/datagram")).unwrap();
    let [tcp, udp] = [tcp.local_addr(), udp.local_addr()].map(|it| it.unwrap().port().to_string());
    let mut command = world.command(&["exec", "demo", "try.py"]);
    command.args(flags).args([
        "--",
        &world.shown("out"),
        &tcp,
        &udp,
        &std::process::id().to_string(),
    ]);
    let ran = Ran::from(command.env("HOST_SECRET", "x"));
    if ran.code == 0 {
        ran.stdout.split_whitespace().collect::<Vec<_>>().join(" ")
    } else {
        ran.stderr
    }
}

#[test]
fn strict_denies_all_that_is_not_granted() {
    let all = "read list link write chmod utime own-skill variable environ tcp udp unix pair signal limits";
    assert_eq!(ways_out(None, &["--level", "basic"]), all);
    assert_eq!(ways_out(None, &[]), "");
    assert_eq!(ways_out(None, &["--allow-read", "out"]), "read list link");
    assert_eq!(ways_out(None, &["--allow-write", "out"]), "read list link write chmod utime");
    assert_eq!(ways_out(None, &["--allow-env", "HOST_SECRET"]), "variable");
    assert_eq!(ways_out(None, &["--allow-net"]), "tcp udp");
}

#[test]
fn a_skill_gets_what_it_asks_for_and_no_more() {
    let generous = ["--allow-write", "out", "--allow-net", "--allow-env", "HOST_SECRET"];
    assert_eq!(ways_out(Some("{}"), &generous), "");
    assert_eq!(
        ways_out(Some(r#"{"read": ["OUT/**"], "env": ["HOST_SECRET"]}"#), &generous),
        "read list link variable"
    );
    let refusal = ways_out(
        Some(r#"{"write": ["OUT/**"], "net": ["example.com"]}"#),
        &["--allow-read", "out"],
    );
    assert_has(&refusal, "/out/**, and to reach example.com");
    assert_has(&refusal, "/out --allow-net");
}

#[test]
fn a_result_lists_its_protections_and_a_denial_its_grant() {
    let world = World::new();
    world
        .script("net.py", "import socket; socket.socket()")
        .script("read.sh", "cat \"$1\"")
        .write("secret", "");
    let report = world.hive(&["exec", "demo", "net.py", "--json"]).expect(1, "--allow-net").json();
    let basic = ["timeout", "output_cap", "process_group"];
    assert_eq!(
        report["protections"],
        json!([&basic[..], &["landlock", "seccomp", "watchdog", "no_network"]].concat())
    );
    assert_eq!(
        world.json(&["exec", "demo", "net.py", "--level", "basic"])["protections"],
        json!(basic)
    );
    world.hive(&["exec", "demo", "read.sh", &world.shown("secret")]).expect(1, "--allow-read");
    world
        .hive(&["exec", "demo", "net.py", "--allow-host", "example.com"])
        .expect(2, "needs the level `sandbox`");
}

#[test]
fn everyday_programming_works_at_strict() {
    let world = World::new();
    world.script("scripts/helper.py", "VALUE = 1").script(
        "scripts/a.py",
        r"
import asyncio, mimetypes, multiprocessing, os, shutil, signal, ssl, subprocess, tempfile
from scripts.helper import VALUE
asyncio.run(asyncio.sleep(0)); mimetypes.guess_type('a.png'); tempfile.TemporaryFile()
with multiprocessing.get_context('fork').Pool(2) as pool: assert pool.map(abs, [-1]) == [VALUE]
shutil.copy2(__file__, 'copy'); assert os.stat('copy').st_mtime_ns == os.stat(__file__).st_mtime_ns
child = subprocess.Popen(['sleep', '60'], start_new_session=True)
os.killpg(os.getpgid(child.pid), signal.SIGTERM); assert child.wait() == -15
print('fine')",
    );
    world.script(
        "b.sh",
        "set -e
printf '#!/bin/sh\\necho made\\n' > tool; chmod +x tool; ./tool
diff <(echo a) <(echo a | awk '{print}'); echo x > /dev/stderr
timeout 0.1 sleep 60 || echo \"timeout $?\"
mkdir d; tar cf - tool | tar xpf - -C d; d/tool; git init -q repo",
    );
    world.hive(&["exec", "demo", "scripts/a.py"]).expect(0, "fine");
    world.hive(&["exec", "demo", "b.sh"]).expect(0, "made\ntimeout 124\nmade\n");
}

#[test]
fn a_script_is_ended_past_a_limit_or_for_a_forbidden_call() {
    let world = World::new();
    world.script("hog.py", "import time; held = b'x' * (200 << 20); time.sleep(60)");
    world.script("crowd.sh", "for n in $(seq 400); do sleep 60 & done; wait");
    world.script(
        "trace.sh",
        "python3 -c 'import ctypes; ctypes.CDLL(None).ptrace(0, 0, 0, 0)'; echo went on",
    );
    world.hive(&["exec", "demo", "hog.py", "--memory", "100"]).expect(1, "memory limit of 100 MB");
    world.hive(&["exec", "demo", "crowd.sh"]).expect(1, "limit of 256 processes");
    let report = world
        .hive(&["exec", "demo", "trace.sh", "--json"])
        .expect(1, "forbidden system call")
        .json();
    assert_eq!((&report["status"], &report["stdout"]), (&json!("killed"), &json!("")));
}

/// A skill whose script detaches a grandchild, writes its number to `work/pid` and then sleeps for `$1`.
fn detaching() -> World {
    let world = World::new();
    world.script("go.sh", "setsid sh -c 'echo $$ > pid.new; mv pid.new pid; exec sleep 60' &\nuntil [ -e pid ]; do sleep 0.01; done; sleep $1");
    world
}

fn grandchild_lives(world: &World) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", world.read("work/pid").trim()));
    stat.is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn no_process_outlives_its_call() {
    let control = detaching();
    control
        .hive(&["exec", "demo", "go.sh", "0", "--workdir", "work", "--level", "basic"])
        .expect(0, "wrote");
    assert!(grandchild_lives(&control));
    Command::new("bash")
        .args(["-c", &format!("kill {}", control.read("work/pid"))])
        .status()
        .unwrap();

    let world = detaching();
    world.hive(&["exec", "demo", "go.sh", "0", "--workdir", "work"]).expect(0, "wrote");
    eventually(|| !grandchild_lives(&world));
}

#[test]
fn ctrl_c_leaves_no_child_running() {
    let world = detaching();
    let mut hive = world
        .command(&["exec", "demo", "go.sh", "60", "--workdir", "work"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually(|| world.path("work/pid").exists());
    Command::new("bash").args(["-c", &format!("kill -INT {}", hive.id())]).status().unwrap();
    assert_eq!(hive.wait().unwrap().code(), Some(130));
    eventually(|| !grandchild_lives(&world));
}

#[tokio::test(flavor = "multi_thread")]
async fn dropping_a_run_ends_its_processes() {
    let world = detaching();
    let hive = world.builder().build().await.unwrap();
    let call = ScriptCall::new("demo", "go.sh").args(["60"]).workdir(world.path("work"));
    let task = tokio::spawn(async move { hive.exec(call).await });
    eventually(|| world.path("work/pid").exists());
    assert!(grandchild_lives(&world));
    task.abort();
    eventually(|| !grandchild_lives(&world));
}
