//! The index on disk.

use std::fs;
use std::path::PathBuf;

use crate::world::{World, column, eventually};

fn world() -> World {
    let world = World::new();
    world
        .skill("weather", "Forecasts rain.")
        .skill("pottery", "Fires clay.")
        .skill("music", "Tunes pianos.");
    world
}

/// The skills that a search finds, and those that it had to index.
fn search(world: &World, query: &str) -> (String, String) {
    let ran = world.hive(&["search", query, "--skills", "skills", "--json", "--verbose"]);
    let indexed = ran.stderr.lines().filter_map(|line| Some(line.split_once("indexing skill=")?.1));
    (column(&ran.json()["matches"], "name").join(" "), indexed.collect::<Vec<_>>().join(" "))
}

fn stored_files(world: &World) -> Vec<PathBuf> {
    let entries = |folder| fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    entries(world.path("../home/cache/index")).flat_map(entries).collect()
}

/// Waits until the stored records are trusted, which they are not just after an edit.
fn settle(world: &World) {
    let reads = || {
        world.hive(&["search", "x", "--skills", "skills", "--verbose"]).stderr.contains("reading")
    };
    eventually(|| !reads());
}

#[test]
fn only_what_changed_is_indexed_again() {
    let world = world();
    assert_eq!(search(&world, "rain"), ("weather".into(), "music pottery weather".into()));
    settle(&world);
    assert_eq!(search(&world, "rain"), ("weather".into(), String::new()));

    world.skill("baking", "Bakes in the rain.");
    fs::remove_dir_all(world.path("skills/weather")).unwrap();
    assert_eq!(search(&world, "rain"), ("baking".into(), "baking".into()));

    world.write("skills/music/skill.json", r#"{"name": "music", "tags": ["violin"]}"#);
    assert_eq!(search(&world, "violin"), ("music".into(), "music".into()));
}

#[cfg(unix)]
#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    let world = world();
    settle(&world);
    let file = world.path("skills/pottery/SKILL.md");
    let modified = file.metadata().unwrap().modified().unwrap();
    world.skill("pottery", "Fires mugs.");
    fs::File::open(&file).unwrap().set_modified(modified).unwrap();
    assert_eq!(search(&world, "mugs").0, "pottery");
}

#[test]
fn a_file_in_a_subfolder_is_watched_too() {
    let world = world();
    world.write("skills/weather/agents/other.yaml", "");
    settle(&world);
    world
        .write("skills/weather/agents/openai.yaml", "policy: { allow_implicit_invocation: false }");
    assert_eq!(search(&world, "rain").0, "");
}

#[test]
fn a_damaged_index_is_rebuilt() {
    let world = world();
    let damages: [fn(&mut Vec<u8>); 4] = [
        Vec::clear,
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| *bytes.last_mut().unwrap() ^= 1,
        |bytes| bytes["hive cache ".len()] = b'9',
    ];
    for damage in damages {
        settle(&world);
        assert_eq!(stored_files(&world).len(), 2);
        for file in stored_files(&world) {
            let mut bytes = fs::read(&file).unwrap();
            damage(&mut bytes);
            fs::write(file, bytes).unwrap();
        }
        assert_eq!(search(&world, "clay"), ("pottery".into(), "music pottery weather".into()));
        assert_eq!(search(&world, "clay").1, "");
    }
}

#[test]
fn a_stored_record_is_the_same_as_a_fresh_one() {
    let world = World::new();
    let bundled = concat!(env!("CARGO_MANIFEST_DIR"), "/../skills");
    world
        .skill("odd", "a: b\nmetadata: { n: [1, -2, 0.5, null, {x: y}] }")
        .write("skills/broken/SKILL.md", "---\n");
    let run = |args: &[&str]| {
        world.hive(&[args, &["--skills", "skills", "--skills", bundled, "--json"]].concat()).stdout
    };
    let both = || [run(&["search", "odd"]), run(&["prompt", "count the words"])];
    let fresh = both();
    eventually(|| {
        !world
            .hive(&["search", "x", "--skills", "skills", "--skills", bundled, "-v"])
            .stderr
            .contains("reading")
    });
    assert_eq!(both(), fresh);
}

#[tokio::test]
async fn routing_works_with_no_store() {
    let world = world();
    let hive = world.builder().store_index(false).build().await.unwrap();
    assert_eq!(hive.search("rain", 1).await.unwrap().len(), 1);
    assert!(!world.path("../home").exists());
    world.write("../home/cache", "a file, so that nothing can be stored");
    assert_eq!(search(&world, "rain").0, "weather");
}
