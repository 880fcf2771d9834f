//! The examples in the manual.

use std::process::Command;

use crate::world::{Ran, World};

/// Most of them name a provider, so they are only compiled.
#[allow(unused, clippy::pedantic, clippy::print_stdout, reason = "they are written to be read")]
mod rust {
    use hive_facade::*;

    include!(concat!(env!("OUT_DIR"), "/examples.rs"));
}

fn blocks(page: &str, language: &str) -> Vec<String> {
    let text =
        std::fs::read_to_string(format!("{}/../{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    text.split(&format!("```{language}\n"))
        .skip(1)
        .map(|it| it.split("```").next().unwrap().into())
        .collect()
}

fn pages() -> impl Iterator<Item = String> {
    let docs = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs")).unwrap();
    let docs =
        docs.map(|it| it.unwrap().path()).filter(|it| it.extension().is_some_and(|it| it == "md"));
    docs.map(|it| format!("docs/{}", it.file_name().unwrap().display())).chain(["README.md".into()])
}

/// Runs a script in which `hive` is the program, with these flags after its arguments.
fn shell(world: &World, script: &str, flags: &str) -> Ran {
    let hive = world.command(&[]);
    let wrapper = format!("#!/bin/sh\nexec {} \"$@\" {flags}\n", hive.get_program().display());
    world.write("../bin/hive", wrapper).shell("..", "chmod +x bin/hive");
    let mut command = Command::new("bash");
    command.args(["-ec", script]).current_dir(world.path("")).env_clear();
    command.envs(hive.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ran::from(
        command
            .env("PATH", format!("{}:{}", world.shown("../bin"), std::env::var("PATH").unwrap())),
    )
}

#[test]
#[ignore = "needs curl"]
fn the_quick_starts_run_as_written() {
    let free =
        std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let english = blocks("docs/quick-start.md", "sh").concat().replace("127.0.0.1:7878", &free);
    let english = english.replace("hive serve", &format!("hive serve --listen {free}"));
    shell(&World::new(), &english, "")
        .expect(0, "\"total\": 42")
        .expect(0, r#"{"matches":[{"name":"invoice-total""#);
    shell(&World::new(), &blocks("docs/quick-start.zh.md", "sh").concat(), "")
        .expect(0, "\"total\": 42");
}

#[test]
fn every_command_in_the_manual_has_flags_that_exist() {
    let (world, mut checked) = (World::new(), 0);
    for page in pages() {
        let text = [blocks(&page, "sh"), blocks(&page, "text")].concat().concat();
        for line in text.lines().filter(|it| it.starts_with("hive ")) {
            let command = line.split(['#', '>', '|']).next().unwrap().split(" -- ").next().unwrap();
            // A wrong flag is reported before this one is reached.
            shell(&world, command, "--help").expect(0, "Usage:");
            checked += 1;
        }
    }
    assert!(checked > 30, "{checked}");
}

#[test]
fn the_references_configuration_is_read() {
    let world = World::new();
    world.write("hive.yaml", &blocks("docs/reference.md", "yaml")[0]);
    let config = hive_facade::Config::read(world.path("hive.yaml"), Some("backend")).unwrap();
    assert_eq!(config.fallback("local"), Some("default"));
    world.write("policy.yaml", &blocks("docs/deployment.md", "yaml")[0]);
    assert_eq!(
        hive_facade::cluster::NodePolicy::read(world.path("policy.yaml")).unwrap().as_value()["max_steps"],
        10
    );
}
