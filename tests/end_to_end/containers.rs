//! The container back end, with real Podman and the two images that `.ci/run` builds.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use hive_facade::scripts::{Backend, Grant, Level, Scripts};
use hive_facade::{Hive, Request};
use serde_json::json;

use crate::lasting::{fails, open, prints};
use crate::world::{Ran, World, assert_has, column, eventually};

/// Built from the project's Containerfile.
const IMAGE: &str = "localhost/hive-tests";
/// What `debootstrap` makes, with no runtime but a shell.
const BARE_IMAGE: &str = "localhost/hive-tests-base";
pub(crate) const PODMAN: &[&str] = &["--level", "sandbox", "--backend", "podman", "--image", IMAGE];

async fn hive(world: &World, settings: impl FnOnce(Scripts) -> Scripts) -> Hive {
    let scripts = Scripts::on().level(Level::Sandbox).backend(Backend::Podman).image(IMAGE);
    world.builder().scripts(settings(scripts)).build().await.unwrap()
}

fn exec(world: &World, line: &str, flags: &[&str]) -> Ran {
    world.script("a.sh", line).hive(&[&["exec", "demo", "a.sh"], PODMAN, flags].concat())
}

/// How many containers have a folder of this world, whether they run or not.
fn containers(world: &World) -> usize {
    let listed = Ran::from(Command::new("podman").args([
        "ps",
        "--all",
        "--no-trunc",
        "--format={{.Mounts}}",
    ]));
    listed.expect(0, "").stdout.lines().filter(|line| line.contains(&world.shown("../"))).count()
}

#[tokio::test]
#[ignore = "needs podman"]
async fn one_container_lasts_for_a_workbench_and_its_later_skills() {
    let world = World::new();
    world
        .script("scripts/show.py", "import sys; print(open(sys.argv[1]).read())")
        .script("assets/a.json", "sample");
    world.skill("later", "Comes later.").write("skills/later/b.sh", "cat /dev/shm/a");
    world.skill("unused", "Is never used.");
    let hive = hive(&world, |scripts| scripts).await;
    let (bench, other) = (open(&hive, &["demo"]).await, open(&hive, &["demo"]).await);
    // The host has this port too, which shows that the loopback is the container's own.
    let hosts = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = hosts.local_addr().unwrap().port();
    prints(
        &bench,
        &format!("echo shared > /dev/shm/a; echo 42 > index.html; python3 -m http.server {port} &"),
    )
    .await;
    // Each request has the server write to the stderr of a command that has ended.
    let ask =
        format!("until curl -fs localhost:{port}; do sleep 0.05; done; curl -fs localhost:{port}");
    assert_eq!(prints(&bench, &ask).await, "42\n42");
    let folder = world.shown("skills/demo");
    for line in [
        "python scripts/show.py assets/a.json",
        &format!("python {folder}/scripts/show.py {folder}/assets/a.json"),
    ] {
        assert_eq!(prints(&bench, line).await, "sample");
    }
    let powerless = "grep -E '^(CapBnd|NoNewPrivs)' /proc/self/status | cut -f2; ls /sys/class/net";
    assert_eq!(prints(&bench, powerless).await, "0000000000000000\n1\nlo");
    for line in [
        "touch /usr/bin/a",
        "touch scripts/show.py",
        "kill -9 1",
        &format!("cat {folder}/../unused/SKILL.md"),
    ] {
        fails(&bench, line).await;
    }
    let later = bench.run_script("later", "b.sh", [""; 0]).await.unwrap();
    assert_eq!((later.output.stdout.as_str(), containers(&world)), ("shared\n", 1));
    fails(&other, "cat /dev/shm/a").await;
    other.close().await;

    prints(&bench, "echo a > ~/a.md; echo b > /tmp/b.md").await;
    let files = bench.close().await;
    assert_eq!((files.len(), containers(&world)), (3, 0), "{files:?}");
}

#[test]
#[ignore = "needs podman"]
fn files_are_the_users_and_no_container_outlives_a_killed_host() {
    let world = World::new();
    world.script("a.sh", "setsid flock lock sh -c 'touch held; sleep 600' & sleep 600");
    let mut command =
        world.command(&[&["exec", "demo", "a.sh", "--workdir", "work"], PODMAN].concat());
    let mut host = command.env("TMPDIR", world.path("../")).stdin(Stdio::null()).spawn().unwrap();
    eventually(|| world.path("work/held").exists());
    let is_held = || File::open(world.path("work/lock")).unwrap().try_lock().is_err();
    assert!(is_held() && containers(&world) == 1);
    host.kill().and_then(|()| host.wait()).unwrap();
    eventually(|| containers(&world) == 0);
    assert!(!is_held());
    let owner = |path| fs::metadata(world.path(path)).map(|file| (file.uid(), file.gid())).unwrap();
    assert_eq!(owner("work/held"), owner("skills"));
}

#[tokio::test]
#[ignore = "needs podman"]
async fn a_timeout_ends_its_own_command_and_no_other() {
    let world = World::new();
    world.script("a.sh", "");
    let hive = hive(&world, |scripts| scripts.timeout(Duration::from_secs(6))).await;
    let bench = open(&hive, &["demo"]).await;
    prints(&bench, "sleep 601 &").await;
    assert_has(fails(&bench, "setsid sleep 602 & env -i sleep 603").await.to_string(), "timed out");
    assert_eq!(
        prints(&bench, "cat /proc/[0-9]*/cmdline | grep -ao 'sleep.60[0-9]' | tr -d '\\0'").await,
        "sleep601"
    );
    bench.close().await;
}

#[test]
#[ignore = "needs podman"]
fn each_limit_ends_a_script_by_name() {
    let world = World::new();
    for (line, flags, reason) in [
        (
            "python3 -c 'import time; a = b\"x\" * (300 << 20); time.sleep(60)'",
            &["--memory", "100"][..],
            "memory limit of 100 MB",
        ),
        ("for i in $(seq 2000); do sleep 60 & done; wait", &[], "processes"),
        ("yes > a", &["--disk", "5"], "disk quota of 5 MB"),
        ("exec > /tmp/a; rm /tmp/a; yes", &["--disk", "5"], "limit of file size"),
    ] {
        exec(&world, line, &[flags, &["--timeout", "30"]].concat()).expect(1, reason);
    }
    assert_eq!(containers(&world), 0);
}

#[tokio::test]
#[ignore = "needs podman"]
async fn grants_hold_for_the_skill_that_has_them() {
    let server = wiremock::MockServer::start().await;
    let world = World::new();
    let (data, out) = (world.shown("data"), world.shown("out"));
    let line = format!(
        "cat {data}; test -e {data} && echo x >> {data}; touch {out}/a && echo wrote; curl -so /dev/null {} && echo reached",
        server.uri()
    );
    world.write("data", "read\n").write("out/keep", "");
    let printed = |flags: &[&str]| exec(&world, &line, flags).stdout;
    assert_eq!(printed(&[]), "");
    assert_eq!(
        printed(&["--allow-read", &data, "--allow-write", &out, "--allow-net"]),
        "read\nwrote\nreached\n"
    );

    assert_eq!(world.read("data"), "read\n");

    world.skill("other", "Other.").write("skills/other/b.sh", &line);
    let hive =
        hive(&world, |scripts| scripts.grant("demo", Grant::Host(server.address().to_string())))
            .await;
    let bench = open(&hive, &["demo", "other"]).await;
    for (skill, script, expected) in [("demo", "a.sh", "reached\n"), ("other", "b.sh", "")] {
        assert_eq!(bench.run_script(skill, script, [""; 0]).await.unwrap().output.stdout, expected);
    }
    bench.close().await;

    world.skill("closed", "Closed.").write("skills/closed/skill.json", r#"{"permissions": {}}"#);
    world.write(
        "skills/closed/a.py",
        "import os; print('began', flush=True); os.execv('/bin/true', ['true'])",
    );
    world
        .hive(&[&["exec", "closed", "a.py"], PODMAN].concat())
        .expect(1, "began")
        .expect(1, "PermissionError");
}

#[tokio::test]
#[ignore = "needs podman"]
async fn the_quota_holds_over_two_containers_and_a_skill_that_may_start_nothing_has_its_own_home() {
    let world = World::new();
    world.script("a.sh", "").skill("closed", "Closed.");
    world
        .write("skills/closed/skill.json", r#"{"permissions": {}}"#)
        .write("skills/closed/a.sh", "echo x > ~/.bash_env");
    let hive = hive(&world, |scripts| scripts.disk_mb(8)).await;
    let bench = open(&hive, &["closed", "demo"]).await;
    assert!(bench.run_script("closed", "a.sh", [""; 0]).await.unwrap().output.succeeded());
    let demo = async |line: &str| {
        bench.run_command(format!(": {}; {line}", world.shown("skills/demo/a.sh"))).await.unwrap()
    };
    assert_eq!(demo("test -e ~/.bash_env").await.output.exit_code, Some(1));
    let flood = demo("for i in $(seq 400); do head -c 1M /dev/zero > $i; sleep 0.02; done").await;
    assert_has(flood.to_string(), "disk quota of 8 MB");
    assert!(demo("rm [0-9]*").await.output.succeeded());
    assert!(!demo("false").await.to_string().contains("quota"));
    bench.close().await;
}

#[tokio::test]
#[ignore = "needs podman"]
async fn a_protected_file_is_the_users_to_replace_and_no_scripts() {
    let world = World::new();
    world
        .script("a.sh", "")
        .write("work/real.json", "{}")
        .write("work/sub/hive.yaml", "{}")
        .link("work/.mcp.json", "real.json");
    world.shell("work", "git init -q");
    let hive = hive(&world, |scripts| scripts).await;
    let bench = hive.workbench(Request::new("/demo").workdir(world.path("work"))).await.unwrap();
    for line in ["mv .git gone", "mv sub gone"] {
        fails(&bench, line).await;
    }
    prints(&bench, "rm .mcp.json; echo forged > .mcp.json; flock lock sleep 600 & until [ -e lock ]; do sleep 0.01; done").await;
    assert!(!world.path("work/.mcp.json").exists() && world.path("work/_.mcp.json").exists());

    world.shell("work", "git config alias.st status");
    eventually(|| containers(&world) == 0);
    let report = bench.run_command("git config alias.st").await.unwrap();
    assert_eq!(report.output.stdout, "status\n");
    assert_has(
        report.to_string(),
        ".git/config was replaced on the host, so its background processes are gone",
    );
    bench.close().await;
    assert_has(world.read("work/.git/config"), "st = status");
}

#[test]
#[ignore = "needs podman, and root to mount"]
fn a_read_grant_is_read_only_in_its_other_file_systems() {
    let world = World::new();
    let inner = world.shown("data/a b");
    world
        .write("data/a b/keep", "")
        .shell(".", "mount -t tmpfs none 'data/a b'; echo read > 'data/a b/f'");
    let ran = exec(
        &world,
        &format!("cat '{inner}/f'; echo x > '{inner}/f'"),
        &["--allow-read", &world.shown("data")],
    );
    world.shell(".", "umount -l 'data/a b'");
    assert_eq!(ran.expect(1, "Read-only file system").stdout, "read\n");
}

#[test]
#[ignore = "needs podman"]
fn an_interrupted_run_keeps_what_it_saved_and_compilers_leave_nothing() {
    let world = World::new();
    world.script("a.sh", "echo t > /tmp/t; touch held; sleep 600");
    let mut command =
        world.command(&[&["exec", "demo", "a.sh", "--workdir", "work"], PODMAN].concat());
    let mut host = command.stdin(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually(|| world.path("work/held").exists());
    world.shell(".", &format!("kill -INT {}", host.id()));
    host.wait().unwrap();
    assert_eq!((world.read("work/from-tmp/t").as_str(), containers(&world)), ("t\n", 0));

    for (script, text) in [("a.go", "package main\nfunc main() {}"), ("a.ts", "let a: number = 1;")]
    {
        let report = world.script(script, text).json(&[&["exec", "demo", script], PODMAN].concat());
        assert_eq!((&report["exit_code"], &report["files"]), (&json!(0), &json!([])), "{script}");
    }
}

#[test]
fn a_flag_for_another_level_overrides_a_configured_container() {
    let world = World::new();
    world.write("../home/hive.yaml", "scripts: {level: sandbox, backend: podman, image: absent}");
    world
        .script("a.sh", "echo ran")
        .hive(&["exec", "demo", "a.sh", "--level", "strict"])
        .expect(0, "ran");
}

#[test]
fn an_untrusted_project_cannot_choose_a_container() {
    let world = World::new();
    world.write("hive.yaml", "scripts: {level: sandbox, backend: podman}");
    world.hive(&["list"]).expect(0, "scripts.backend");
}

#[test]
#[ignore = "needs podman and the package index"]
fn the_image_makes_documents_with_packages_that_are_installed_for_it() {
    let world = World::new();
    world.skill(
        "office",
        "Makes documents.\nmetadata: {openclaw: {requires: {bins: [pandoc, soffice]}}}",
    );
    world.write("skills/office/requirements.txt", "openpyxl\npypdf\n");
    world.write("skills/office/make.py", include_str!("attempts/documents.py"));
    let mut command = world
        .online_command(&[&["exec", "office", "make.py", "--workdir", "work"], PODMAN].concat());
    let ran = Ran::from(command.env("PATH", world.path_with(&["podman", "runc", "conmon"])));
    assert_eq!(ran.expect(0, "").stdout, "5 预算 Quarter\n");
    assert!(world.path("work/page-1.png").exists());
}

#[test]
#[ignore = "needs podman"]
fn what_is_missing_is_named_with_its_remedy() {
    let world = World::new();
    world.script("a.py", "open('ran', 'w')");
    let command = |backend, image| {
        world.command(&[
            "exec",
            "demo",
            "a.py",
            "--workdir",
            "work",
            "--level",
            "sandbox",
            "--backend",
            backend,
            "--image",
            image,
        ])
    };
    Ran::from(&mut command("podman", "localhost/absent"))
        .expect(1, "`podman pull localhost/absent`");
    Ran::from(&mut command("podman", BARE_IMAGE))
        .expect(1, "`localhost/hive-tests-base` has no python3");
    Ran::from(command("docker", IMAGE).env("PATH", world.path_with(&["sh"])))
        .expect(1, "install Docker Desktop or Podman");
    let stopped = format!("unix://{}", world.shown("no.sock"));
    Ran::from(command("podman", IMAGE).env("CONTAINER_HOST", stopped))
        .expect(1, "podman does not answer");
    for folder in ["/", "/usr/share"] {
        exec(&world, "true", &["--allow-read", folder])
            .expect(2, &format!("cannot be granted {folder},"));
    }

    let mut without_bubblewrap =
        world.command(&["exec", "demo", "a.py", "--workdir", "work", "--level", "sandbox"]);
    Ran::from(
        without_bubblewrap.env("PATH", world.path_with(&["podman", "python3", "runc", "conmon"])),
    )
    .expect(1, "podman answers here, so --level sandbox --backend podman");
    assert!(!world.path("work/ran").exists());
}

#[test]
#[ignore = "needs podman, bwrap, runsc, node and ruby"]
fn the_self_test_shows_each_way_out_open_without_confinement_and_closed_with_it() {
    let world = World::new();
    let ran = world.hive(&[&["doctor", "--self-test", "--json"], PODMAN].concat());
    let trials = ran.expect(0, "").json()["trials"].take();
    let mut levels = column(&trials, "level");
    levels.dedup();
    assert_eq!(levels, ["basic", "strict", "sandbox", "gvisor", "podman"]);
    for trial in trials.as_array().unwrap() {
        let open = if trial["level"] == "basic" { 9 } else { 0 };
        assert!(
            trial["error"].is_null() && trial["open"].as_array().unwrap().len() == open,
            "{trial}"
        );
    }
}
