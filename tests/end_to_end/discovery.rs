use serde_json::json;

use crate::world::{Ran, World, assert_has, column};

fn skill(description: &str) -> String {
    format!("---\ndescription: {description}\n---\nBody.")
}

#[test]
fn the_default_roots_merge_strongest_first() {
    let roots = [
        "skills",
        ".agents/skills",
        ".claude/skills",
        "../home/skills",
        "../user/.agents/skills",
        "../user/.claude/skills",
    ];
    let world = World::new();
    for root in roots.iter().rev() {
        world.write(&format!("{root}/translator/SKILL.md"), skill(root));
        assert_eq!(world.json(&["show", "translator"])["description"], *root);
    }
    let all = world.json(&["list", "--all"]);
    assert_eq!(column(&all["skills"], "state").iter().filter(|it| **it == "shadowed").count(), 6);
    assert!(!world.path("../home/cache").exists(), "listing unpacked the bundled skills");

    let named = world.json(&["list", "--skills", ".claude/skills", "--skills", "skills"]);
    assert_eq!(column(&named["skills"], "description"), [".claude/skills"]);
}

#[test]
fn a_shadowed_skill_is_warned_of_only_if_it_differs() {
    let world = World::new();
    let listing = || world.json(&["list", "--all", "--skills", "skills"]);
    world
        .write("skills/a/x/SKILL.md", skill("one"))
        .write("skills/b/x/SKILL.md", skill("one").replace('\n', "\r\n"));
    assert_eq!(column(&listing()["skills"], "state"), ["active", "shadowed"]);
    assert_eq!(listing()["diagnostics"], json!([]));

    world
        .write("skills/a/x/SKILL.md", skill("old\nversion: 1.9"))
        .write("skills/b/x/SKILL.md", skill("new\nversion: 1.10"));
    assert_eq!(column(&listing()["skills"], "version"), ["1.10", "1.9"]);
    assert_eq!(column(&listing()["diagnostics"], "path"), [world.shown("skills/a/x/SKILL.md")]);
}

#[test]
fn the_walk_stops_at_a_skill_and_at_six_levels() {
    let world = World::new();
    for folder in [
        "outer",
        "outer/inner",
        "1/2/3/4/5/six",
        "1/2/3/4/5/6/seven",
        ".hidden/a",
        "node_modules/b",
    ] {
        world.write(&format!("skills/{folder}/SKILL.md"), skill("d"));
    }
    world
        .write("skills/lower/skill.md", skill("d"))
        .write("skills/alone/skill.json", r#"{"description": "d"}"#);
    let listing = world.json(&["list", "--skills", "skills"]);
    assert_eq!(column(&listing["skills"], "name"), ["alone", "lower", "outer", "six"]);
    assert_eq!(column(&listing["diagnostics"], "path"), [world.shown("skills/1/2/3/4/5/6/seven")]);
    for root in ["skills/outer", "skills/outer/SKILL.md"] {
        assert_eq!(column(&world.json(&["list", "--skills", root])["skills"], "name"), ["outer"]);
    }
    world.hive(&["list", "--skills", "nowhere"]).expect(2, "cannot read skills from nowhere");
}

#[cfg(unix)]
#[test]
fn links_are_followed_once_and_lead_to_no_loop_or_secret() {
    let world = World::new();
    world.skill("real", "d").write("elsewhere/far/SKILL.md", skill("d")).write("id_rsa", "SECRET");
    world.write("skills/thief/notes", "").write("skills/endless/notes", "");
    world
        .link("skills/twin", "real")
        .link("skills/far", "../elsewhere/far")
        .link("skills/up", "..");
    world.link("skills/self", "self").link("skills/dangling", "missing");
    world
        .link("skills/thief/SKILL.md", "../../id_rsa")
        .link("skills/endless/SKILL.md", "/dev/zero");
    let listing = world.json(&["list", "--all", "--skills", "skills"]);
    assert_eq!(column(&listing["skills"], "name"), ["far", "real"]);
    assert_eq!(
        column(&listing["diagnostics"], "severity"),
        ["warning", "warning", "error", "error"]
    );
}

#[test]
fn a_broken_skill_is_reported_and_hides_no_other() {
    let world = World::new();
    world
        .skill("good", "d")
        .skill("broken", "d\nx-hive: [")
        .write("skills/huge/SKILL.md", "x".repeat(3 << 20));
    let listing = world.json(&["list", "--skills", "skills"]);
    assert_eq!(column(&listing["skills"], "name"), ["good"]);
    assert_has(column(&listing["diagnostics"], "message").concat(), "larger than 2 MiB");
    world.hive(&["list"]).expect(0, "broken/SKILL.md:4: `x-hive`");
    world.hive(&["search", "good"]).expect(0, "left out");
    world.hive(&["show", "broken"]).expect(1, "did not load");
}

#[test]
fn a_skill_is_unavailable_while_its_needs_are_unmet() {
    let world = World::new();
    let needs = |what: &str| format!("d\nmetadata: {{openclaw: {what}}}");
    world.skill("keyed", &needs("{requires: {env: [DEMO_KEY], anyBins: [no-such-program, git]}}"));
    world.skill("alien", &needs("{os: [plan9], requires: {bins: [no-such-program]}}"));
    let all = world.json(&["list", "--all", "--skills", "skills"]);
    let reasons =
        ["it needs plan9, and the program no-such-program", "it needs the variable DEMO_KEY"];
    assert_eq!(column(&all["skills"], "reason"), reasons);
    world.hive(&["run", "/keyed go"]).expect(1, "unavailable: it needs the variable DEMO_KEY");

    let met =
        Ran::from(world.command(&["list", "--json", "--skills", "skills"]).env("DEMO_KEY", "1"));
    assert_eq!(column(&met.json()["skills"], "name"), ["keyed"]);
}
