//! Whatever goes wrong, the skills and the lock file are as before or complete.

use std::process::{Command, Stdio};
use std::time::Instant;

use wiremock::ResponseTemplate;

use crate::providers::serve;
use crate::world::{Ran, World, column};

fn with_pots() -> World {
    let world = World::new();
    world.offer("src", "pots", "1.0.0").hive(&["add", "../src"]).expect(0, "installed");
    world
}

#[track_caller]
fn check(world: &World, command: &mut Command, code: i32, cause: &str) {
    let before = world.installed();
    Ran::from(command).expect(code, cause);
    assert_eq!(world.installed(), before);
}

#[test]
fn a_bad_archive_or_source_is_refused() {
    let world = with_pots();
    world
        .write("../bad/make.py", include_str!("attempts/bad_archives.py"))
        .shell("../bad", "python3 make.py; head -c 60 link.tar.gz > cut.tar.gz");
    for (archive, cause) in [
        ("climbs.tar.gz", "../escaped"),
        ("climbs.zip", "../escaped"),
        ("absolute.tar.gz", "/escaped"),
        ("link.tar.gz", "outside it"),
        ("hard.tar.gz", "/etc/passwd"),
        ("device.tar.gz", "is not a file"),
        ("huge.tar.gz", "more than 256 MiB"),
        ("huge.zip", "more than 256 MiB"),
        ("cut.tar.gz", "the archive is refused"),
    ] {
        check(&world, &mut world.command(&["add", &format!("../bad/{archive}")]), 1, cause);
    }
    check(
        &world,
        &mut world.command(&["add", "--", "--upload-pack=touch escaped"]),
        2,
        "begins with `-`",
    );
    assert_eq!(world.shell("../", "find . -name escaped"), "");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_digest_or_a_call_for_a_password_installs_nothing() {
    let world = with_pots();
    let site = world.release("glazes", "1.0.0").release("tiles", "1.0.0").site().await;
    world.shell("../site/.well-known/agent-skills", "cp glazes/* tiles/*");
    check(&world, &mut world.command(&["add", &site.uri()]), 1, "and is listed with sha256:");

    let private =
        serve(ResponseTemplate::new(401).insert_header("www-authenticate", "Basic realm=\"git\""))
            .await;
    check(
        &world,
        &mut world.command(&["add", &format!("{}/skills.git", private.uri())]),
        1,
        "asks for a password",
    );

    world.offer("src", "pots", "1.0.1").shell("../", "rm -r home/store project/.agents");
    check(&world, &mut world.command(&["sync"]), 1, "no longer has the digest");
}

#[test]
fn a_damaged_lock_file_is_left_for_the_user_to_mend() {
    let world = with_pots();
    let lock = world.read("hive.lock");
    for (text, cause) in [
        (lock.replace("  \"skills\"", "<<<<<<< ours\n  \"skills\""), "merge conflict"),
        (lock.replace("\"version\": 1,", "\"version\": 2,"), "update Hive"),
    ] {
        check(world.write("hive.lock", text), &mut world.command(&["add", "../src"]), 2, cause);
    }
    world.write("hive.lock", format!("\u{feff}{}", lock.replace('\n', "\r\n")));
    check(&world, &mut world.command(&["sync"]), 0, "unchanged");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs bwrap"]
fn a_full_disk_changes_nothing() {
    let world = World::new();
    world
        .offer("src", "pots", "1.0.0")
        .offer("large", "pots", "2.0.0")
        .write("../large/pots/photo.png", vec![0; 2 << 20]);
    let hive = env!("CARGO_BIN_EXE_hive-under-test");
    let steps = format!(
        "{hive} add ../src; cp -a . ../before; {hive} add ../large --force; echo status $?; diff -r . ../before"
    );
    let mut small = Command::new("bwrap");
    small.args([
        "--dev-bind",
        "/",
        "/",
        "--size",
        "1048576",
        "--tmpfs",
        &world.shown(""),
        "--chdir",
        &world.shown(""),
        "sh",
        "-c",
        &steps,
    ]);
    small.env("HOME", world.path("../user")).env("HIVE_HOME", world.path("../home"));
    Ran::from(&mut small).expect(0, "No space left").expect(0, "status 1");
}

#[test]
fn installs_at_once_all_arrive() {
    let (world, names) = (World::new(), ["a", "b", "c", "d", "e", "f"]);
    let start = |name| {
        world
            .offer("src", name, "1.0.0")
            .command(&["add", &format!("../src/{name}")])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    assert!(names.map(start).map(|mut it| it.wait().unwrap().success()).iter().all(|it| *it));
    assert_eq!(column(&world.lock()["skills"], "name"), names);
    assert_eq!(column(&world.json(&["sync"])["skills"], "action"), ["unchanged"; 6]);
}

#[test]
fn an_update_that_is_killed_is_undone_or_complete() {
    let (world, mut random) = (World::new(), fastrand::Rng::with_seed(1));
    let offer = |version| {
        ["a", "b", "c", "d"].iter().fold(&world, |it, name| it.offer("src", name, version))
    };
    offer("1.0.0").hive(&["add", "../src"]).expect(0, "installed");
    let (mut states, began) = (vec![world.installed()], Instant::now());
    offer("2.0.0").hive(&["update"]).expect(0, "updated");
    let whole = began.elapsed();
    states.push(world.installed());
    for _ in 0..40 {
        let other = if world.installed() == states[0] { "2.0.0" } else { "1.0.0" };
        let mut update = offer(other)
            .command(&["update"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(whole.mul_f64(random.f64()));
        update.kill().and_then(|()| update.wait()).unwrap();
        world.hive(&["list"]).expect(0, "Fires d");
        assert!(states.contains(&world.installed()));
    }
}
