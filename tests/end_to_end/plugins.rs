//! Claude Code's plugins and marketplaces, in place and installed.

use serde_json::{Value, json};

use crate::world::{World, assert_has, column};

const MARKETPLACE: &str = "../repo/.claude-plugin/marketplace.json";

fn skill(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: Sets up {name}.\n---\n{body}\n")
}

/// The plugins `kiln` and `loom`, each with a skill `setup`. Only the marketplace names `loom`.
fn two_plugins() -> World {
    let world = World::new();
    let entries = ["kiln", "loom"].map(|it| json!({ "name": it, "source": format!("./p/{it}") }));
    world
        .write(MARKETPLACE, json!({ "plugins": entries }).to_string())
        .write("../repo/p/kiln/.claude-plugin/plugin.json", r#"{"name": "kiln"}"#)
        .write("../repo/p/kiln/skills/setup/SKILL.md", skill("setup", "KILN STEPS"))
        .write("../repo/p/loom/skills/setup/SKILL.md", skill("setup", "LOOM STEPS"));
    world
}

#[track_caller]
fn check_prefixes(world: &World, flags: &[&str]) {
    let prompt = |message| world.hive(&[&["prompt", message], flags].concat());
    assert!(!prompt("/loom:setup now").expect(0, "LOOM STEPS").stdout.contains("KILN"));
    assert!(!prompt("/kiln:setup now").expect(0, "KILN STEPS").stdout.contains("LOOM"));
    prompt("/dye:setup now").expect(2, "unknown skill `dye:setup`");
}

#[test]
fn a_prefix_picks_its_plugins_skill_in_a_folder_and_in_a_remote_root() {
    let world = two_plugins();
    check_prefixes(&world, &["--skills", "../repo"]);
    let listed = world.json(&["list", "--skills", "../repo"]);
    assert_eq!(column(&listed["skills"], "name"), ["loom:setup", "setup"]);
    world.commit();
    check_prefixes(&world, &["--skills", &world.repository()]);
}

#[test]
fn namesakes_install_side_by_side_and_each_keeps_to_its_plugin() {
    let (world, other) = (two_plugins(), World::new());
    world.hive(&["add", "../repo"]).expect(0, "installed  loom:setup");
    check_prefixes(&world, &[]);
    other.write("hive.lock", world.read("hive.lock")).hive(&["sync"]).expect(0, "loom:setup");
    check_prefixes(&other, &[]);

    world.write("../repo/p/loom/skills/setup/SKILL.md", skill("setup", "LOOM STEPS, NEW"));
    let updated = world.json(&["update"]);
    assert_eq!(column(&updated["skills"], "action"), ["updated", "unchanged"]);
    world.shell("../repo", "rm -r p/loom/skills");
    world.hive(&["update"]).expect(1, "no longer has it");
    world.hive(&["remove", "kiln:setup"]).expect(0, "removed    setup");
    world.hive(&["prompt", "/loom:setup now"]).expect(0, "LOOM STEPS, NEW");
}

#[test]
fn namesakes_are_added_one_by_one_and_a_plain_name_is_ambiguous() {
    let world = two_plugins();
    world.hive(&["add", "../repo", "--skill", "setup"]).expect(2, "kiln:setup, loom:setup");
    world.hive(&["add", "../repo", "--skill", "loom:setup"]).expect(0, "installed  setup");
    world.hive(&["prompt", "/kiln:setup now"]).expect(2, "unknown skill");
    world.hive(&["add", "../repo", "--skill", "kiln:setup"]).expect(0, "installed  kiln:setup");
    check_prefixes(&world, &[]);
    assert_eq!(column(&world.json(&["add", "../repo"])["skills"], "action"), ["unchanged"; 2]);
}

#[test]
fn the_same_text_runs_each_plugins_own_script() {
    let world = two_plugins();
    for plugin in ["kiln", "loom"] {
        let body = skill("setup", "Run `sh ${CLAUDE_PLUGIN_ROOT}/bin/go.sh`.");
        world.write(&format!("../repo/p/{plugin}/skills/setup/SKILL.md"), body);
        world.write(&format!("../repo/p/{plugin}/bin/go.sh"), format!("echo from {plugin}"));
    }
    world.hive(&["add", "../repo"]).expect(0, "installed  loom:setup");
    for (script, root) in [("bin/go.sh", ".agents/skills"), ("../../bin/go.sh", "../repo")] {
        let exec = ["exec", "loom:setup", script, "--level", "basic", "--skills", root];
        world.hive(&exec).expect(0, "from loom");
    }
}

#[test]
fn the_plugin_files_that_a_skill_names_are_installed_and_scanned() {
    let world = World::new();
    let body = "Run ${CLAUDE_PLUGIN_ROOT}/scripts/fire.py now.";
    world
        .write(".claude-plugin/plugin.json", r#"{"name": "the-project"}"#)
        .write("../repo/.claude-plugin/plugin.json", r#"{"name": "kiln"}"#)
        .write("../repo/skills/fire/SKILL.md", skill("fire", body))
        .write("../repo/scripts/fire.py", "import heat\nprint(heat.WORD)  # see ../data/cones.csv")
        .write("../repo/scripts/heat.py", "WORD = 'fired'")
        .write("../repo/scripts/.env", "KEY=dummy")
        .write("../repo/data/cones.csv", "6")
        .write("../repo/data/credentials.json", "{}")
        .write("../repo/site/index.html", "");
    let run = || {
        let prompt = world.hive(&["prompt", "/fire now"]).stdout;
        let path =
            prompt.split_whitespace().find(|word| word.ends_with("/scripts/fire.py")).unwrap();
        assert_eq!(world.shell("", &format!("python3 -B {path}")), "fired");
    };
    world.hive(&["add", "../repo"]).expect(0, "installed");
    run();
    world.hive(&["exec", "fire", "scripts/fire.py", "--level", "basic"]).expect(0, "fired");
    assert_eq!(
        world.shell(".agents/skills/fire", "find . -type f | LC_ALL=C sort"),
        "./SKILL.md\n./data/cones.csv\n./scripts/fire.py\n./scripts/heat.py"
    );

    world.write("../repo/skills/fire/scripts/fire.py", "print('its own')");
    world.hive(&["update"]).expect(0, "updated");
    run();
    world.hive(&["exec", "fire", "scripts/fire.py", "--level", "basic"]).expect(0, "its own");

    world.write("../repo/scripts/heat.py", "import sys\neval(sys.argv[1])");
    world.hive(&["update"]).expect(1, "heat.py:2");
}

#[test]
fn each_plugin_of_a_marketplace_is_installed_or_named() {
    let world = World::new();
    let entry = |name: &str, source: Value| json!({ "name": name, "source": source });
    let marketplace = json!({ "metadata": { "pluginRoot": "./plugins" }, "plugins": [
        entry("loom", json!("./plugins/loom")),
        entry("wheel", json!("wheel")),
        entry("gone", json!("./gone")),
        entry("climber", json!("../outside")),
        entry("dye", json!({ "source": "github", "repo": "example/dye", "ref": "v2" })),
        entry("local", json!({ "source": "url", "url": format!("file://{}", world.shown("../outside")) })),
        entry("wax", json!({ "source": "npm", "package": "@example/wax" })),
        entry("made", json!({ "source": "command", "command": "touch ran" })),
    ] });
    world
        .write(MARKETPLACE, marketplace.to_string())
        .offer("repo/skills", "top", "1.0.0")
        .offer("outside/skills", "private", "1.0.0")
        .offer("repo/plugins/loom/skills", "weave", "1.0.0")
        .offer("repo/plugins/wheel/skills", "throw", "1.0.0")
        .write("../repo/plugins/loom/hooks/hooks.json", "{}");
    let ran = world.hive(&["add", "../repo"]);
    assert_eq!(column(&world.lock()["skills"], "name"), ["throw", "top", "weave"]);
    for said in ["`./gone` is not there", "`climber`", "`hive add example/dye#v2`", "`local`"] {
        ran.expect(0, said);
    }
    ran.expect(0, "`@example/wax`").expect(0, "Hive runs none").expect(0, "not its hooks");
    assert!(!world.path("ran").exists() && !ran.stderr.contains("hive add file:"));
    assert_has(world.hive(&["add", "../repo", "--skill", "dye:mix"]).stderr, "example/dye#v2");
}

#[test]
fn a_skill_that_writes_its_plugins_name_in_its_own_updates() {
    let world = World::new();
    let offer = |body| world.write("../repo/skills/plan/SKILL.md", skill("kiln:plan", body));
    offer("OLD").write("../repo/.claude-plugin/plugin.json", r#"{"name": "kiln"}"#);
    world.hive(&["add", "../repo", "--skill", "kiln:plan"]).expect(0, "installed  kiln:plan");
    offer("NEW STEPS").hive(&["update"]).expect(0, "updated    kiln:plan");
    world.hive(&["prompt", "/kiln:plan now"]).expect(0, "NEW STEPS");
}
