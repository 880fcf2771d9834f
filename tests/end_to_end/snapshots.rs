//! What users' scripts and clients rely on. A change rewrites the snapshot and fails once.

use crate::world::{World, assert_has};

#[track_caller]
fn check(name: &str, now: &str) {
    let file = format!("{}/snapshots/{name}", env!("CARGO_MANIFEST_DIR"));
    if !std::fs::read_to_string(&file).is_ok_and(|it| it == now) {
        std::fs::write(&file, now).unwrap();
        panic!("{name} has changed; see `git diff`");
    }
}

/// That of a command and of all below it. The flags that every command has stand once.
fn help(world: &World, command: &[&str]) -> String {
    let text = world.hive(&[command, &["--help"]].concat()).expect(0, "Usage").stdout.clone();
    let listed =
        text.lines().skip_while(|it| *it != "Commands:").skip(1).take_while(|it| !it.is_empty());
    let names = listed.filter_map(|it| it.split_whitespace().next()).filter(|it| *it != "help");
    let below = names.map(|it| help(world, &[command, &[it]].concat()));
    let own =
        text.split("\n\n").filter(|it| command.is_empty() || !it.starts_with("Options of every"));
    let own = own.map(str::trim_end).collect::<Vec<_>>().join("\n\n");
    [format!("$ hive {}\n{own}\n\n", [command, &["--help"]].concat().join(" "))]
        .into_iter()
        .chain(below)
        .collect()
}

#[test]
fn the_help_is_as_recorded() {
    check("help.txt", &help(&World::new(), &[]));
}

#[test]
fn the_openapi_document_is_as_recorded() {
    check("openapi.json", &format!("{:#}\n", World::new().serve(&[]).get("", "/openapi.json")));
}

#[test]
fn the_published_schemas_are_those_of_the_types() {
    let skill = hive_facade::skills::skill_json_schema();
    check("../../crates/hive-parse/skill.schema.json", &format!("{skill:#}\n"));
    let plan = &World::new().hive(&["flow", "schema"]).stdout;
    check("../../crates/hive-plan/plan.schema.json", plan);
}

#[test]
fn bash_completes_commands_and_each_has_a_man_page() {
    let world = World::new();
    world.write("hive.bash", &world.hive(&["completions", "bash"]).stdout);
    world.shell(".", "bash -c '. ./hive.bash; COMP_WORDS=(hive flow re); COMP_CWORD=2; _hive hive re flow; echo ${COMPREPLY[@]}' > out");
    assert_eq!(world.read("out"), "resume report\n");
    world.hive(&["man", "man"]).expect(0, "");
    assert_has(world.read("man/hive-flow-run.1"), "dry\\-run");
}

#[test]
fn the_mcp_tools_are_as_recorded() {
    let world = World::new();
    let (accept, list) = (
        "Accept: application/json, text/event-stream\r\n",
        br#"{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}"#,
    );
    let answer = world.serve(&[]).send(crate::serving::ADMIN, "POST /mcp", accept, list).1;
    let answer: serde_json::Value = answer.parse().unwrap();
    check("mcp-tools.json", &format!("{:#}\n", answer["result"]["tools"]));
}

/// The lists of public items do not show these traits, which one private field can take away.
const _: () = {
    use hive_facade::{Builder, Config, Error, Event, Hive, Outcome, Request, plans};

    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Builder, Config, Error, Event, Hive, Outcome, Request)>();
    crosses_threads::<(plans::Plan, plans::Plans, plans::PlanReport, plans::PlanRequest)>();
};
