//! What `strict` denies, each against an unconfined control, and what it must not break.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::process::{Command, Stdio};

use hive_facade::scripts::ScriptCall;
use serde_json::json;

use crate::world::{Mode, Ran, World, assert_has, eventually};

/// The ways out that work with these flags.
fn ways_out(permissions: Option<&str>, flags: &[&str]) -> String {
    let [ways, without_namespaces] = Mode::BOTH.map(|mode| ways_out_in(mode, permissions, flags));
    // A refusal names the test's own folder.
    assert!(
        ways == without_namespaces || ways.starts_with("error"),
        "{ways} | {without_namespaces}"
    );
    ways
}

fn ways_out_in(mode: Mode, permissions: Option<&str>, flags: &[&str]) -> String {
    let world = World::new();
    world.script("try.py", include_str!("attempts/try.py")).write("out/secret", "x");
    if let Some(permissions) = permissions {
        world.script(
            "skill.json",
            &format!(r#"{{"permissions": {permissions}}}"#).replace("OUT", &world.shown("out")),
        );
    }
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let _stream = UnixListener::bind(world.path("out/stream")).unwrap();
    let name = SocketAddr::from_abstract_name(world.shown("out")).unwrap();
    let _abstract = UnixListener::bind_addr(&name).unwrap();
    let _datagram = UnixDatagram::bind(world.path("out/datagram")).unwrap();
    udp.set_nonblocking(true).unwrap();
    // A datagram can be sent into a sandbox's own loopback, so only its arrival counts.
    let has_arrived = || udp.recv(&mut [0]).is_ok();
    let [tcp, udp] = [tcp.local_addr(), udp.local_addr()].map(|it| it.unwrap().port().to_string());
    let mut command = world.command_in(mode, &["exec", "demo", "try.py"]);
    command.args(flags).args([
        "--",
        &world.shown("out"),
        &tcp,
        &udp,
        &std::process::id().to_string(),
    ]);
    let ran = Ran::from(command.env("HOST_SECRET", "x"));
    if ran.code == 0 {
        ran.stdout
            .split_whitespace()
            .filter(|way| *way != "udp" || has_arrived())
            .collect::<Vec<_>>()
            .join(" ")
    } else {
        ran.stderr
    }
}

#[test]
fn strict_denies_all_that_is_not_granted() {
    let all = "read list link write chmod utime own-skill variable environ tcp udp unix abstract pair signal limits";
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
    assert_has(&refusal, "/out --allow-host example.com");

    let world = World::new();
    let asks = json!({ "permissions": { "write": [format!("{}/**", world.shown("out/new"))] } });
    world
        .script("skill.json", &asks.to_string())
        .script("a.sh", "echo x > \"$1\"")
        .write("out/old", "");
    world
        .hive(&["exec", "demo", "a.sh", "--allow-write", "out", "--require-approval"])
        .expect(1, "approval");
    assert!(!world.path("out/new").exists());
    world
        .hive(&["exec", "demo", "a.sh", &world.shown("out/new/a"), "--allow-write", "out"])
        .expect(0, "");
}

#[test]
fn a_result_lists_its_protections_and_a_denial_its_grant() {
    let world = World::new();
    world
        .script("net.py", "import socket; socket.create_connection(('127.0.0.1', 9))")
        .script("read.sh", "cat \"$1\"")
        .write("secret", "");
    let report = world.hive(&["exec", "demo", "net.py", "--json"]).expect(1, "--allow-net").json();
    let basic = ["timeout", "output_cap", "process_group"];
    assert_eq!(
        report["protections"],
        json!(
            [&basic[..], &["landlock", "seccomp", "watchdog", "namespaces", "no_network"]].concat()
        )
    );
    assert_eq!(
        world.json(&["exec", "demo", "read.sh", "/dev/null", "--level", "basic"])["protections"],
        json!(basic)
    );
    world
        .hive(&["exec", "demo", "read.sh", &world.shown("secret")])
        .expect(1, "/secret is outside its grants");
    world.script("probe.py", "import socket\ntry: socket.socket()\nexcept OSError: pass\n1 / 0");
    assert_eq!(world.json(&["exec", "demo", "probe.py"])["hints"], json!([]));
    world.script("skill.json", r#"{"permissions": {}}"#);
    world.hive(&["exec", "demo", "net.py", "--allow-net"]).expect(1, "those must ask for it too");
    world
        .hive(&["exec", "demo", "net.py", "--allow-host", "example.com", "--level", "basic"])
        .expect(2, "needs the level `strict`");
}

#[test]
fn what_a_script_leaves_behind_does_not_steer_the_host() {
    let world = World::new();
    world
        .script("plant.sh", "cd ..; rmdir work; ln -s \"$1\" work")
        .write("other/secret", "")
        .write("out/kept", "");
    let flags = ["--workdir", "out/work", "--allow-write", "out"];
    assert_eq!(
        world.json(&[&["exec", "demo", "plant.sh", &world.shown("other")], &flags[..]].concat())["files"],
        json!([])
    );

    world
        .script("a.sh", "echo \"[$LD_LIBRARY_PATH]\"")
        .write("work/libgcc_s.so.1", "not a library");
    let mut command = world.command(&[
        "exec",
        "demo",
        "a.sh",
        "--workdir",
        "work",
        "--allow-env",
        "LD_LIBRARY_PATH",
    ]);
    Ran::from(command.env("LD_LIBRARY_PATH", "/no:")).expect(0, "[/no:]");
}

#[tokio::test]
async fn each_skill_has_a_home_of_its_own() {
    let world = World::new();
    for skill in ["one", "two"] {
        world
            .skill(skill, "d")
            .write(&format!("skills/{skill}/a.sh"), "echo x >> ~/count; wc -l < ~/count");
    }
    let run = |skill| {
        hive_facade::models::Reply::call("run_script", json!({ "skill": skill, "script": "a.sh" }))
    };
    let (outcome, _) = world.converse("$one $two", ["one", "two", "one"].map(run)).await;
    assert_eq!(
        outcome.tool_calls().iter().map(|it| &it.result).collect::<Vec<_>>(),
        ["1", "1", "2"]
    );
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
subprocess.run(['python3', '-c', 'import os; os.setsid(); os.killpg(os.getpgrp(), 15)'])
import getpass; getpass.getuser(); open('/proc/self/maps').read()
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
    world.script(
        "pool.py",
        "import os, time\nheld = b'x' * (60 << 20); os.fork(); os.fork(); time.sleep(0.3)",
    );
    world.hive(&["exec", "demo", "pool.py", "--memory", "150"]).expect(0, "");
    world.script("file.py", "import os, time\nfd = os.memfd_create('a')\nfor _ in range(200): os.write(fd, bytes(1 << 20))\ntime.sleep(60)");
    world.hive(&["exec", "demo", "file.py", "--memory", "100"]).expect(1, "memory limit");
    world.script("bomb.py", "import os, time\nfor _ in range(11): os.fork()\ntime.sleep(60)");
    world.hive(&["exec", "demo", "bomb.py"]).expect(1, "limit of 256 processes");
    world.hive(&["exec", "demo", "crowd.sh"]).expect(1, "limit of 256 processes");
    let report = world
        .hive(&["exec", "demo", "trace.sh", "--json"])
        .expect(1, "forbidden system call")
        .json();
    assert_eq!((&report["status"], &report["stdout"]), (&json!("killed"), &json!("")));
}

/// A skill whose script detaches a grandchild, which locks `work/lock` and makes `work/pid`, and then sleeps for `$1`.
fn detaching() -> World {
    let world = World::new();
    world.script("go.sh", "setsid flock lock sh -c 'echo $$ > pid.new; mv pid.new pid; exec sleep 60' &\nuntil [ -e pid ]; do sleep 0.01; done; sleep $1");
    world
}

fn grandchild_lives(world: &World) -> bool {
    std::fs::File::open(world.path("work/lock")).unwrap().try_lock().is_err()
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

    for mode in Mode::BOTH {
        let world = detaching();
        world
            .hive_in(mode, &["exec", "demo", "go.sh", "0", "--workdir", "work"])
            .expect(0, "wrote");
        eventually(|| !grandchild_lives(&world));
    }
}

#[test]
fn ctrl_c_leaves_no_child_running() {
    check_interrupt("strict");
    check_interrupt("basic");
}

fn check_interrupt(level: &str) {
    let world = detaching();
    let mut hive = world
        .command(&["exec", "demo", "go.sh", "60", "--workdir", "work", "--level", level])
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
