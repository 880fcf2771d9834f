//! Packages, really installed from an index on loopback.

use std::process::Command;

use serde_json::json;
use wiremock::{Mock, MockServer, ResponseTemplate, matchers};

use crate::world::{Ran, World};

const PRINT_VERSION: &str = "import greeting; print('version', greeting.VERSION)";

/// Serves the wheel `greeting` 1.0 and 2.0, the source archive `unbuilt`, and the npm package `shout`.
async fn index(world: &World) -> MockServer {
    let server = MockServer::builder().start().await;
    let serve = async |path: &str, body: Vec<u8>, kind: &str| {
        let response = ResponseTemplate::new(200).set_body_raw(body, kind);
        Mock::given(matchers::path(path)).respond_with(response).mount(&server).await;
    };
    let pack = async |module: &str, file: &str, folder: &str, members: &[&str]| {
        let mut python = Command::new("python3");
        assert!(
            python
                .args(["-m", module, "-c", file])
                .args(members)
                .current_dir(world.path(folder))
                .status()
                .unwrap()
                .success()
        );
        serve(
            &format!("/files/{file}"),
            std::fs::read(world.path(&format!("{folder}/{file}"))).unwrap(),
            "application/octet-stream",
        )
        .await;
        format!("<a href=\"/files/{file}\">{file}</a>")
    };
    let mut links = String::new();
    for version in ["1.0", "2.0"] {
        let info = format!("greeting-{version}.dist-info");
        world
            .write("../wheel/greeting.py", format!("VERSION = '{version}'"))
            .write(&format!("../wheel/{info}/RECORD"), "");
        world.write(
            &format!("../wheel/{info}/METADATA"),
            format!("Metadata-Version: 2.1\nName: greeting\nVersion: {version}\n"),
        );
        world.write(
            &format!("../wheel/{info}/WHEEL"),
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        );
        links += &pack(
            "zipfile",
            &format!("greeting-{version}-py3-none-any.whl"),
            "../wheel",
            &["greeting.py", &info],
        )
        .await;
    }
    serve("/simple/greeting/", links.into(), "text/html").await;
    world.write("../source/unbuilt-1.0/setup.py", "");
    serve(
        "/simple/unbuilt/",
        pack("tarfile", "unbuilt-1.0.tar.gz", "../source", &["unbuilt-1.0"]).await.into(),
        "text/html",
    )
    .await;

    let mut package = json!({ "name": "shout", "version": "1.0.0", "bin": { "yell": "cli.js" }, "hasInstallScript": true, "scripts": { "postinstall": "node build.js" } });
    world.write("../npm/package/package.json", package.to_string());
    world.write(
        "../npm/package/index.js",
        "exports.built = require('fs').existsSync(__dirname + '/built') && require('./built')",
    );
    world.write("../npm/package/build.js", "require('fs').writeFileSync('built', `module.exports = 'built with ${process.env.HOST_SECRET}'`)");
    world.write(
        "../npm/package/cli.js",
        "#!/usr/bin/env node\nconsole.log(process.argv[2].toUpperCase())",
    );
    pack("tarfile", "shout.tar.gz", "../npm", &["package"]).await;
    package["dist"] = json!({ "tarball": format!("{}/files/shout.tar.gz", server.uri()) });
    let document = json!({ "name": "shout", "dist-tags": { "latest": "1.0.0" }, "versions": { "1.0.0": package } });
    serve("/shout", document.to_string().into(), "application/json").await;
    server
}

/// Runs a script with only these installers on the PATH.
fn exec(world: &World, server: &MockServer, programs: &[&str], args: &[&str]) -> Ran {
    hive(world, server, programs, &[&["exec"], args].concat())
}

fn hive(world: &World, server: &MockServer, programs: &[&str], args: &[&str]) -> Ran {
    let mut command = world.command(&[]);
    command
        .args(args)
        .env("PATH", world.path_with(programs) + ":/usr/bin:/bin")
        .env("HOST_SECRET", "hunter2");
    let simple = format!("{}/simple/", server.uri());
    Ran::from(
        command
            .env("PIP_INDEX_URL", &simple)
            .env("UV_DEFAULT_INDEX", &simple)
            .env("NPM_CONFIG_REGISTRY", server.uri()),
    )
}

fn inline(requirement: &str) -> String {
    format!("# /// script\r\n# dependencies = ['{requirement}']\r\n# ///\r\n{PRINT_VERSION}")
}

#[tokio::test]
#[ignore = "needs uv and bwrap"]
async fn each_way_of_declaring_installs_for_that_skill_alone() {
    let world = World::new();
    let server = index(&world).await;
    let declarations = [
        ("a.py", inline("greeting==1.0"), "1.0"),
        ("requirements.txt", "\u{feff}greeting>=2 # newest\r\n".into(), "2.0"),
        ("pyproject.toml", "[project]\ndependencies = ['greeting<2']".into(), "1.0"),
        ("skill.json", r#"{"dependencies": {"greeting": "^1.0"}}"#.into(), "1.0"),
    ];
    for (number, (file, text, version)) in declarations.iter().enumerate() {
        let (skill, level) = (format!("s{number}"), ["strict", "sandbox"][number % 2]);
        world
            .skill(&skill, "d")
            .write(&format!("skills/{skill}/a.py"), PRINT_VERSION)
            .write(&format!("skills/{skill}/{file}"), text);
        exec(&world, &server, &["uv"], &[&skill, "a.py", "--level", level])
            .expect(0, "with uv")
            .expect(0, &format!("version {version}"));
    }
    world.write("skills/s0/a.sh", "uv run --quiet \"$CLAUDE_SKILL_DIR/a.py\"");
    world.write(
        "skills/s0/bare",
        format!("#!/usr/bin/env -S uv run --script\n{}", inline("greeting==1.0")),
    );
    for script in ["a.sh", "bare"] {
        exec(&world, &server, &["uv"], &["s0", script]).expect(0, "version 1.0");
    }
    world.script("a.py", PRINT_VERSION);
    exec(&world, &server, &["uv"], &["demo", "a.py"]).expect(1, "--package NAME");
    world.write("../home/hive.yaml", "scripts: {packages: {demo: [greeting]}}");
    exec(&world, &server, &["uv"], &["demo", "a.py"]).expect(0, "version 2.0");
}

#[tokio::test]
#[ignore = "needs uv and the system's pip"]
async fn each_installer_runs_once_and_the_script_then_runs_offline() {
    for installer in ["uv", "pip"] {
        let world = World::new();
        let server = index(&world).await;
        let probe = "\nimport socket\n\
                     for attempt in (lambda: socket.create_connection(('127.0.0.1', PORT)), lambda: open(greeting.__file__, 'a')):\n  try: attempt(); print('open')\n  except OSError: pass";
        world.script(
            "a.py",
            &(inline("greeting") + &probe.replace("PORT", &server.address().port().to_string())),
        );
        let programs = if installer == "pip" { &[][..] } else { &[installer] };
        let run = || exec(&world, &server, programs, &["demo", "a.py"]);
        assert_eq!(run().expect(0, &format!("with {installer}")).stdout, "version 2.0\n");
        server.reset().await;
        let again = run();
        assert!(
            again.stdout == "version 2.0\n" && !again.stderr.contains("installing"),
            "{again:?}"
        );
        assert_eq!(server.received_requests().await.unwrap().len(), 0);
    }
}

#[tokio::test]
#[ignore = "needs uv and the system's pip"]
async fn a_failed_install_stops_the_script_unless_the_machine_has_those_versions() {
    let world = World::new();
    let server = index(&world).await;
    for programs in [&[][..], &["uv"]] {
        let run = |requirement: &str| {
            world.script("a.py", "print('it ran')").script("requirements.txt", requirement);
            exec(&world, &server, programs, &["demo", "a.py"])
        };
        assert_eq!(run("pip==999.0").expect(1, "cannot install pip==999.0").stdout, "");
        assert_eq!(run("pip>=20").expect(0, "has pip>=20 already").stdout, "it ran\n");
    }
}

/// pipx first fetches a pip of its own, which the index on loopback does not have.
#[test]
#[ignore = "needs pipx and the package index"]
fn pipx_installs_where_uv_is_missing() {
    let world = World::new();
    world.script("a.py", "# /// script\n# dependencies = ['six==1.15.0']\n# ///\nimport six; print('version', six.__version__)");
    let mut command = world.online_command(&["exec", "demo", "a.py"]);
    Ran::from(command.env("PATH", world.path_with(&["pipx"]) + ":/usr/bin:/bin"))
        .expect(0, "with pipx")
        .expect(0, "version 1.15.0");
}

#[tokio::test]
#[ignore = "needs uv"]
async fn installing_keeps_to_the_hosts_policy() {
    let world = World::new();
    let server = index(&world).await;
    let run = |flags: &[&str]| exec(&world, &server, &["uv"], &[&["demo", "a.py"], flags].concat());
    world.script("a.py", &inline("greeting"));
    run(&["--require-approval"]).expect(1, "nobody to ask");
    world.write("hive.yaml", "scripts: {install: never}");
    run(&[]).expect(1, "running without greeting");
    assert_eq!(server.received_requests().await.unwrap().len(), 0);

    world
        .write("hive.yaml", "")
        .script("requirements.txt", "absent")
        .script("b.sh", "#!/bin/bash\necho hi");
    assert_eq!(exec(&world, &server, &["uv"], &["demo", "b.sh"]).expect(0, "hi").stderr, "");
    world.script("a.py", &inline("unbuilt"));
    run(&[]).expect(1, "cannot install unbuilt").expect(1, "--install any");
    world.script("a.py", &inline(&format!("unbuilt @ {}/files/unbuilt-1.0.tar.gz", server.uri())));
    run(&[]).expect(1, "does not come from the index").expect(1, "--install any");
    assert!(
        server
            .received_requests()
            .await
            .unwrap()
            .iter()
            .all(|it| !it.url.path().contains("tar.gz"))
    );
    world.script("a.py", "# /// script\n# dependencies = [\n# ///");
    run(&[]).expect(1, "cannot read the dependencies");
}

#[tokio::test]
#[ignore = "needs node, npm, bun, tsx and bwrap"]
async fn npm_packages_are_found_and_run_no_install_script_unasked() {
    let world = World::new();
    let server = index(&world).await;
    let import = "import shout from 'shout'; console.log('built:', shout.built)";
    world
        .script("scripts/a.cjs", "console.log('built:', require('shout').built)")
        .script("scripts/a.mjs", import)
        .script("scripts/a.ts", import);
    exec(&world, &server, &["node", "npm"], &["demo", "scripts/a.cjs"])
        .expect(1, "--package npm:NAME");
    exec(&world, &server, &["node", "npm"], &["demo", "scripts/a.cjs", "--package", "npm:shout@1"])
        .expect(0, "built: false");
    world.script("package.json", r#"{"dependencies": {"shout": "^1"}}"#);
    for (program, script) in
        [("node", "scripts/a.mjs"), ("bun", "scripts/a.ts"), ("tsx", "scripts/a.ts")]
    {
        exec(&world, &server, &["node", "npm", program], &["demo", script])
            .expect(0, "built: false");
    }
    world.script("a.sh", "npx -y shout@1 hello");
    exec(&world, &server, &["node", "npm"], &["demo", "a.sh"]).expect(0, "HELLO");
    world.write("../home/hive.yaml", "scripts: {install: any, allow_env: [HOST_SECRET]}");
    exec(&world, &server, &["node", "npm"], &["demo", "scripts/a.cjs"])
        .expect(0, "built with undefined");
}

#[test]
fn an_old_or_missing_runtime_is_a_warning() {
    let world = World::new();
    world
        .skill("demo", "d\ncompatibility: 需要 Python 3.99 及以上")
        .script("a.py", "print('ran')")
        .script("b.rb", "");
    let path = world.path_with(&["bash"]);
    world.hive(&["exec", "demo", "a.py"]).expect(0, "asks for python >=3.99").expect(0, "ran");
    Ran::from(world.command(&["prompt", "/demo"]).env("PATH", path))
        .expect(0, "has ruby scripts, but no working ruby");
    world.write("hive.yaml", "scripts: {preflight: false}");
    assert_eq!(world.hive(&["exec", "demo", "a.py"]).stderr, "");
    world.script("a.py", "# /// script\n# requires-python = '>=3.98'\n# ///\nprint('ran')");
    world.hive(&["exec", "demo", "a.py"]).expect(0, "asks for python >=3.98");
}

const TELLS: &str = "---\nname: demo\ndescription: d\n---\nRun `pip install greeting unbuilt`, `npm install -g shout` and `inkscape a.svg`.";

#[tokio::test]
#[ignore = "needs uv and npm"]
async fn what_a_skill_tells_its_reader_to_install_is_installed_and_nothing_is_guessed() {
    let world = World::new();
    let server = index(&world).await;
    let programs = ["uv", "node", "npm"];
    world.script("a.py", PRINT_VERSION);
    exec(&world, &server, &programs, &["demo", "a.py"]).expect(1, "No module named");
    assert!(server.received_requests().await.unwrap().is_empty());

    world.script("SKILL.md", TELLS);
    exec(&world, &server, &programs, &["demo", "a.py"]).expect(0, "version 2.0");
    world.script("a.sh", "set -e; pip install greeting; npm install -g shout; yell hi");
    exec(&world, &server, &programs, &["demo", "a.sh"]).expect(0, "HI");
    world
        .script("b.py", &format!("try: import unbuilt\nexcept ImportError: pass\n{PRINT_VERSION}"));
    exec(&world, &server, &programs, &["demo", "b.py"])
        .expect(0, "version 2.0")
        .expect(0, "running without unbuilt");
}

#[tokio::test]
#[ignore = "needs uv and npm"]
async fn a_skills_needs_are_listed_and_can_be_installed_ahead() {
    let world = World::new();
    let server = index(&world).await;
    let programs = ["uv", "node", "npm"];
    world.write("../source/demo/SKILL.md", TELLS).write("../source/demo/a.py", PRINT_VERSION);
    world
        .write("../source/demo/b.py", inline("greeting==1.0"))
        .write("../source/demo/a.js", "require('shout')");
    for command in [&["add", "../source/demo"][..], &["show", "demo"], &["prepare", "demo"]] {
        let ran = hive(&world, &server, &programs, command);
        ran.expect(0, "greeting==1.0, unbuilt").expect(0, "npm packages: shout");
        assert_eq!(
            ran.stdout.contains("apt install inkscape"),
            !std::path::Path::new("/usr/bin/inkscape").exists()
        );
    }
    server.reset().await;
    for (script, printed) in [("a.py", "version 2.0"), ("b.py", "version 1.0"), ("a.js", "")] {
        assert_eq!(
            exec(&world, &server, &programs, &["demo", script]).expect(0, printed).stderr,
            ""
        );
    }
}

#[tokio::test]
#[ignore = "needs uv, npm and the system's pip"]
async fn a_lock_file_decides_the_version() {
    for installer in ["uv", "pip"] {
        let world = World::new();
        let server = index(&world).await;
        world
            .script("a.py", PRINT_VERSION)
            .script("pyproject.toml", "[project]\ndependencies = ['greeting']");
        world.script("uv.lock", "[[package]]\nname = 'greeting'\nversion = '1.0'\nsource = { registry = 'http://127.0.0.1:9' }");
        let programs: &[&str] = if installer == "uv" { &["uv"] } else { &["bash"] };
        exec(&world, &server, programs, &["demo", "a.py"])
            .expect(0, "version 1.0")
            .expect(0, installer);
    }
    let world = World::new();
    let server = index(&world).await;
    world
        .script("a.js", "require('shout')")
        .script("package.json", r#"{"dependencies": {"shout": "*"}}"#);
    world.script("a.sh", "cd $CLAUDE_SKILL_DIR && npm install && npm ci && yell hi");
    exec(&world, &server, &["node", "npm"], &["demo", "a.sh"]).expect(0, "HI");
    world.script(
        "package-lock.json",
        r#"{"packages": {"node_modules/shout": {"version": "0.9.0"}}}"#,
    );
    exec(&world, &server, &["node", "npm"], &["demo", "a.js"]).expect(1, "shout@0.9.0");
}

#[tokio::test]
async fn any_other_package_goes_to_the_approver_or_is_refused_with_a_hint() {
    use hive_facade::scripts::Scripts;

    let world = World::new();
    world.script("a.sh", "");
    let asked = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let heard = std::sync::Arc::clone(&asked);
    let scripts = Scripts::on().approver(move |approval| {
        heard.lock().unwrap().push(approval.command.join(" "));
        async { false }
    });
    let line = "pip install -q no-such-thing==1 && echo done";
    let hive = world.builder().scripts(scripts).build().await.unwrap();
    let refusal = crate::lasting::open(&hive, &["demo"]).await.run_command(line).await.unwrap_err();
    assert!(refusal.message().contains("was not approved"));
    assert_eq!(*asked.lock().unwrap(), ["pip install no-such-thing==1"]);

    let call = hive_facade::models::Reply::call("run_command", json!({ "command": line }));
    let (outcome, model) = world.converse("/demo", [call]).await;
    assert!(model.requests()[1].messages.last().unwrap().text().contains("scripts.packages"));
    assert!(outcome.warnings().iter().any(|warning| warning.contains("scripts.packages")));
}
