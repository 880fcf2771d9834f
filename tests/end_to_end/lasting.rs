//! The small machine that a workbench's commands share, and what stands in where it cannot be had.

use std::fs::{self, File};
use std::net::TcpListener;
use std::process::Stdio;

use hive_facade::scripts::{KeptSandbox, ScriptReport, Scripts};
use hive_facade::tools::Workbench;
use hive_facade::{Hive, Request};

use crate::world::{Mode, World, assert_has, eventually};

pub(crate) async fn open(hive: &Hive, skills: &[&str]) -> Workbench {
    let request = skills.iter().fold(Request::new("Go"), |request, skill| request.skill(*skill));
    hive.workbench(request).await.unwrap()
}

pub(crate) async fn prints(bench: &Workbench, line: &str) -> String {
    let report = bench.run_command(line).await.unwrap();
    assert!(report.output.succeeded(), "{line}: {report}");
    report.output.stdout.trim().to_owned()
}

pub(crate) async fn fails(bench: &Workbench, line: &str) -> ScriptReport {
    let report = bench.run_command(line).await.unwrap();
    assert!(!report.output.succeeded(), "{line}: {report}");
    report
}

#[tokio::test]
async fn a_server_lasts_from_one_command_to_the_next_and_no_longer() {
    let world = World::new();
    world.script("a.sh", "");
    let hive = world.builder().build().await.unwrap();
    let (bench, other) = (open(&hive, &["demo"]).await, open(&hive, &["demo"]).await);
    // The host has this port too, which shows that the loopback is the sandbox's own.
    let hosts = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = hosts.local_addr().unwrap().port();
    let folder = world.shown("skills/demo");
    prints(
        &bench,
        &format!(
            "echo shared | tee /dev/shm/a > /tmp/.a; python3 -m http.server {port} -d {folder} &"
        ),
    )
    .await;
    let connect = format!("exec 3<>/dev/tcp/127.0.0.1/{port}");
    let ask = format!(
        "until ({connect}); do sleep 0.05; done; {connect}; printf 'GET /SKILL.md HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3"
    );
    assert_has(prints(&bench, &ask).await, "BODY-OF-demo");
    assert_eq!(prints(&bench, "cat /dev/shm/a /tmp/.a; whoami").await, "shared\nshared\nhive");
    let terminal = "python3 -c 'import os, multiprocessing as m; print(os.isatty(os.openpty()[1]), m.Manager().list([1]))'";
    assert_eq!(prints(&bench, terminal).await, "True [1]");

    for line in ["cat /dev/shm/a", "cat /tmp/.a", "grep -a 'http[.]server' /proc/*/cmdline"] {
        fails(&other, line).await;
    }
    assert_has(fails(&other, &connect).await.to_string(), "localhost is the sandbox's own");
    assert_eq!(world.processes(), 1);
    bench.close().await;
    assert_eq!(world.processes(), 0);
}

#[test]
fn nothing_outlives_a_killed_host() {
    for mode in Mode::BOTH {
        let world = World::new();
        world.script("a.sh", "setsid flock lock sh -c 'touch held; sleep 60' & sleep 60");
        let mut command = world.command_in(mode, &["exec", "demo", "a.sh", "--workdir", "work"]);
        let mut host =
            command.env("TMPDIR", world.path("../")).stdin(Stdio::null()).spawn().unwrap();
        eventually(|| world.path("work/held").exists());
        let is_held = || File::open(world.path("work/lock")).unwrap().try_lock().is_err();
        assert!(is_held());
        host.kill().and_then(|()| host.wait()).unwrap();
        eventually(|| !is_held());
        let mut clean = world.command(&["clean", "--older-than", "0"]);
        crate::world::Ran::from(clean.env("TMPDIR", world.path("../")))
            .expect(0, "removed sandbox");
    }
}

#[test]
fn shared_memory_works_and_is_nobody_elses() {
    let hosts = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
    fs::write(&hosts, "host's").unwrap();
    let (path, left) = (hosts.path().display(), format!("{}-left", hosts.path().display()));
    let world = World::new();
    let lock = "python3 -c 'import multiprocessing as m; print(m.Pool(1).map(abs, [-7]))'";
    world.script("a.sh", &format!("cat {path}; echo mine > {path}; echo x > {left}; {lock}"));
    for mode in Mode::BOTH {
        assert_eq!(world.hive_in(mode, &["exec", "demo", "a.sh"]).expect(0, "").stdout, "[7]\n");
        assert_eq!(fs::read_to_string(&hosts).unwrap(), "host's");
        assert!(!fs::exists(&left).unwrap());
    }
}

#[test]
fn the_doctor_and_the_result_say_what_is_missing() {
    let world = World::new();
    world.script("a.sh", "echo x > /tmp/hive-test-denied").script("b.sh", "true");
    let advice = "AppArmor profile";
    world.hive_in(Mode::LandlockAlone, &["doctor"]).expect(0, advice);
    world.hive_in(Mode::LandlockAlone, &["exec", "demo", "a.sh"]).expect(1, advice);
    let report = |mode| world.hive_in(mode, &["exec", "--json", "demo", "b.sh"]).json();
    assert_has(report(Mode::LandlockAlone)["missing"].to_string(), advice);
    assert!(report(Mode::Namespaces)["missing"].is_null());
    assert!(!world.hive(&["doctor"]).stdout.contains(advice));
}

#[tokio::test]
async fn commands_run_as_a_skill_writes_them() {
    let world = World::new();
    world
        .script("scripts/show.py", "import sys; print(open(sys.argv[1]).read())")
        .script("assets/a.json", "sample")
        .script("echo.sh", "echo \"$1\"");
    let hive = world.builder().build().await.unwrap();
    let bench = open(&hive, &["demo"]).await;
    for line in [
        "python scripts/show.py assets/a.json",
        "python3 ./scripts/show.py 'assets/a.json' | cat",
        "python .claude/skills/demo/scripts/show.py .claude/skills/demo/assets/a.json",
        "python /path/to/demo/scripts/show.py ~/.config/agent/skills/demo/assets/a.json",
        "cd scripts && python show.py ../assets/a.json",
        "cd .claude/skills/demo && python scripts/show.py assets/a.json",
    ] {
        assert_eq!(prints(&bench, line).await, "sample");
    }
    let report = bench.run_script("demo", "scripts/show.py", ["assets/a.json"]).await.unwrap();
    assert_eq!(report.output.stdout, "sample\n");
    let sentence = "see .claude/skills/demo";
    assert_eq!(
        bench.run_script("demo", "echo.sh", [sentence]).await.unwrap().output.stdout.trim(),
        sentence
    );
    fails(&bench, "touch scripts/show.py").await;
    assert_eq!(bench.close().await.len(), 0);
}

#[test]
fn what_is_saved_in_the_home_or_in_tmp_comes_back_and_caches_do_not() {
    let world = World::new();
    let line = "mkdir -p ~/vault ~/.cache/x ~/.config/pip ~/.local/share/todo; echo d | tee ~/.config/pip/d > ~/.local/share/todo/d; echo a > ~/vault/a.md; echo b > ~/.cache/x/b; echo c > /tmp/c.png";
    world
        .script("a.sh", line)
        .hive(&["exec", "demo", "a.sh", "--workdir", "work"])
        .expect(0, "from-tmp/c.png");
    assert_eq!(
        [world.read("work/from-home/vault/a.md"), world.read("work/from-tmp/c.png")],
        ["a\n", "c\n"]
    );
    assert_eq!(world.read("work/from-home/.local/share/todo/d"), "d\n");
    assert!(
        !world.path("work/from-home/.cache").exists()
            && !world.path("work/from-home/.config").exists()
    );

    let line = "echo a > $(mktemp); told=$(mktemp); echo b > $told; echo $told; mkdir ~/.notes ~/.claude; echo c | tee ~/.notes/c > ~/.claude/d";
    let report = world.script("a.sh", line).json(&["exec", "demo", "a.sh", "--workdir", "more"]);
    let told = report["stdout"].as_str().unwrap().trim().rsplit('/').next().unwrap();
    let expected =
        ["from-home/.notes/c".into(), "from-home/_.claude/d".into(), format!("from-tmp/{told}")];
    assert_eq!(
        report["files"],
        serde_json::json!(expected.map(|file| world.shown(&format!("more/{file}"))))
    );
}

#[test]
fn a_flood_of_bytes_or_of_files_ends_at_the_quota() {
    let floods = [
        "yes > a",
        "yes > ~/.cache",
        "exec > a; rm a; yes",
        "python3 -c 'import itertools\nfor n in itertools.count(): open(str(n), \"w\")'",
    ];
    for mode in Mode::BOTH {
        for flood in floods {
            let world = World::new();
            world.script("a.sh", flood);
            let ran =
                world.hive_in(mode, &["exec", "demo", "a.sh", "--disk", "5", "--timeout", "20"]);
            ran.expect(1, "passed its disk quota of 5 MB").expect(1, "--disk");
        }
    }
}

#[tokio::test]
async fn the_quota_is_the_workbenchs_and_removing_files_frees_it() {
    let world = World::new();
    world.script("a.sh", "");
    let hive = world.builder().scripts(Scripts::on().disk_mb(1)).build().await.unwrap();
    let bench = open(&hive, &["demo"]).await;
    prints(&bench, "head -c 600000 /dev/zero > a").await;
    // Another test may free space meanwhile, which hides a write from the meter until the next.
    let mut writes = 0;
    while bench
        .run_command(format!("head -c 600000 /dev/zero > /tmp/b{writes}"))
        .await
        .unwrap()
        .output
        .succeeded()
    {
        writes += 1;
        assert!(writes < 20);
    }
    // A small edit goes through, since refusing the write would leave the file empty.
    assert_has(bench.run_command("echo kept > c").await.unwrap().to_string(), "remove large files");
    assert_eq!(prints(&bench, "cat c").await, "kept");
    prints(&bench, "rm a /tmp/b*").await;
    assert_eq!(prints(&bench, "echo x > c; cat c").await, "x");
}

#[test]
fn no_result_is_taken_for_a_cache_and_none_grows_in_the_copying() {
    let world = World::new();
    let names = [
        "out/__init__.py",
        "out/tsx-guide.md",
        "pip-audit-report.json",
        "playwright_shot.png",
        "tmp_results.csv",
    ];
    let line = format!(
        "python3 -c 'import os, tempfile; os.replace(tempfile.mkstemp()[1], \"moved\")'
         cd /tmp; mkdir out; touch {}; chmod +x out/*.py; truncate -s 300M sparse",
        names.join(" ")
    );
    let ran = world.script("a.sh", &line).hive(&["exec", "demo", "a.sh", "--json", "--disk", "10"]);
    let report = ran.expect(0, "sparse would pass the disk quota").json();
    let files: Vec<&str> =
        report["files"].as_array().unwrap().iter().map(|file| file.as_str().unwrap()).collect();
    let folder = files[5].strip_suffix("moved").unwrap();
    assert_eq!(files[..5], names.map(|name| format!("{folder}from-tmp/{name}")));
    assert!(std::process::Command::new("test").args(["-x", files[0]]).status().unwrap().success());
}

#[test]
fn an_old_file_counts_only_by_what_it_grows() {
    let world = World::new();
    world.write("work/old", vec![1; 8 << 20]);
    let line = "mv old renamed; for i in 1 2 3; do head -c 3M /dev/zero > new; sleep 0.2; rm new; sleep 0.2; done";
    world
        .script("a.sh", line)
        .hive(&["exec", "demo", "a.sh", "--workdir", "work", "--disk", "5"])
        .expect(0, "");
    world
        .script("a.sh", "yes >> renamed")
        .hive(&["exec", "demo", "a.sh", "--workdir", "work", "--disk", "5"])
        .expect(1, "disk quota");
}

#[tokio::test]
#[ignore = "needs LibreOffice and Chromium"]
async fn an_office_suite_and_a_browser_need_no_grant() {
    let world = World::new();
    let hive = world.script("a.sh", "").builder().build().await.unwrap();
    let bench = open(&hive, &["demo"]).await;
    let sheet = "echo '2,3,=A1+B1' > a.csv; soffice --headless --convert-to csv --outdir out a.csv >&2; cat out/a.csv";
    assert_eq!(prints(&bench, sheet).await, "2,3,5");
    prints(
        &bench,
        "echo '<script>document.write(6 * 7)</script>' > index.html; python3 -m http.server 5173 &",
    )
    .await;
    let browse = "until (: <> /dev/tcp/127.0.0.1/5173); do sleep 0.05; done
                  chromium --headless --no-sandbox --disable-gpu --dump-dom http://localhost:5173";
    assert_has(prints(&bench, browse).await, "<body>42");
    let files = bench.close().await;
    assert_eq!(files.len(), 3, "{files:?}");
}

#[tokio::test]
async fn a_path_that_two_skills_have_runs_if_it_is_a_copy_and_is_explained_if_not() {
    let world = World::new();
    for name in ["a", "b"] {
        world.skill(name, "Does it.").write(&format!("skills/{name}/scripts/same.sh"), "echo same");
        world.write(&format!("skills/{name}/scripts/own.sh"), format!("echo {name}"));
    }
    let bench = open(&world.builder().build().await.unwrap(), &["a", "b"]).await;
    assert_eq!(prints(&bench, "sh scripts/same.sh").await, "same");
    assert_has(
        fails(&bench, "sh scripts/own.sh").await.to_string(),
        &world.shown("skills/b/scripts/own.sh"),
    );
}

#[tokio::test]
async fn a_forgotten_file_and_a_missing_browser_have_their_hints() {
    let world = World::new();
    world.script("a.py", "import sys; open(sys.argv[1])").write("form.pdf", "");
    world.hive(&["exec", "demo", "a.py", "--", "form.pdf"]).expect(1, "--file form.pdf");
    let attached = ["exec", "demo", "a.py", "--file", "in/form.pdf", "--", "in/form.pdf"];
    world.write("in/form.pdf", "").hive(&attached).expect(1, "that file is just form.pdf");
    let bench = open(&world.builder().build().await.unwrap(), &["demo"]).await;
    assert_has(fails(&bench, "cat 'data.csv'").await.to_string(), "`files: [data.csv]`");
    assert_has(
        fails(&bench, "playwright install chromium").await.to_string(),
        "apt install chromium",
    );
}

#[tokio::test]
async fn a_kept_sandbox_tells_of_a_file_that_it_could_not_bring_in() {
    let world = World::new();
    let hive =
        world.script("a.sh", "").builder().scripts(Scripts::on().disk_mb(1)).build().await.unwrap();
    let sandbox = KeptSandbox::default();
    let request = Request::new("/demo").workdir(world.path("work")).sandbox(&sandbox);
    let bench = hive.workbench(request).await.unwrap();
    prints(&bench, "truncate -s 9M /tmp/sparse").await;
    bench.close().await;
    assert_has(sandbox.close().await.concat(), "sparse would pass the disk quota");
}

#[tokio::test]
async fn a_later_command_sees_a_grant_that_was_replaced_or_moved() {
    let world = World::new();
    world.script("a.sh", "").write("data", "old");
    let (data, scripts) = (world.shown("data"), Scripts::on().allow_read(world.path("data")));
    let bench = open(&world.builder().scripts(scripts).build().await.unwrap(), &["demo"]).await;
    let read = format!("cat {data}");
    assert_eq!([prints(&bench, &read).await, prints(&bench, &read).await], ["old", "old"]);
    world.write("new", "new");
    fs::rename(world.path("new"), &data).unwrap();
    assert_eq!(prints(&bench, &read).await, "new");
    // The folders above it are in the sandbox's own `/tmp`.
    let project = world.shown("");
    bench
        .run_command(format!("mv {project} /tmp/moved && mkdir {project} && echo forged > {data}"))
        .await
        .unwrap();
    assert_eq!(prints(&bench, &read).await, "new");
}
