//! Candidates, screening and assembly.

use hive_facade::ErrorKind;
use hive_facade::sharing::{FoundIn, Query};
use hive_facade::skills::{Manifest, SkillDefinition, SkillName};
use serde_json::json;
use wiremock::ResponseTemplate;

use crate::providers::serve;
use crate::world::{World, column};

#[tokio::test(flavor = "multi_thread")]
async fn a_search_asks_every_source_and_explains_its_scores() {
    let world = World::new();
    let intent = json!({ "triggers": [{ "intent": "glaze", "script": "run.sh" }] });
    let site = world
        .write("../drafts/tiles/skill.json", intent.to_string())
        .release("tiles", "1.0.0")
        .site()
        .await;
    let found = json!({ "items": [{ "full_name": "potter/bricks", "description": "Bricks from a kiln", "topics": ["clay"] }] });
    let github = serve(ResponseTemplate::new(200).set_body_json(found)).await;
    world.skill("kiln", "Heats a kiln.").write(
        "../home/hive.yaml",
        json!({ "registries": [site.uri()], "github": github.uri() }).to_string(),
    );
    let search = |args: &[&str]| {
        world.json(&[&["search", "--remote", "--skills", "skills"], args].concat())["matches"]
            .clone()
    };

    let matches = search(&["kiln user:evil"]);
    let mut places = column(&matches, "found_in");
    places[1..].sort_unstable();
    assert_eq!(places, ["local", "github", "registry"]);
    for found in matches.as_array().unwrap() {
        let sum: f64 = ["name", "tags", "text", "trust", "health"]
            .iter()
            .map(|it| found["parts"][it].as_f64().unwrap())
            .sum();
        assert!((sum - found["score"].as_f64().unwrap()).abs() < 1e-3);
        assert_eq!(found["parts"]["trust"] == 0.0, found["found_in"] != "local");
    }
    let asked = &github.received_requests().await.unwrap()[0].url;
    assert_eq!(asked.query_pairs().next().unwrap().1, "kiln user evil topic:agent-skills");
    assert_eq!(column(&search(&["--intent", "glaze"]), "name"), ["tiles"]);
    assert_eq!(
        column(&search(&["kiln", "--tag", "clay", "--name", "brick"]), "source"),
        ["github:potter/bricks"]
    );

    github.reset().await;
    world.hive(&["search", "--remote", "kiln"]).expect(0, "HTTP 404").expect(0, "tiles");
}

#[tokio::test]
async fn a_candidate_is_judged_again_when_it_is_assembled() {
    let world = World::new();
    world.release("pots", "1.0.0").release("tiles", "1.0.0");
    let builder =
        world.builder().project(world.path("")).registry(world.shown("../site")).github(None);
    let hive = builder
        .skill(SkillDefinition::new(
            Manifest::new(SkillName::new("kiln").unwrap(), "Heats a kiln."),
            "BODY",
        ))
        .build()
        .await
        .unwrap();
    let query = Query::from("kiln");
    let found = hive.screen(&query, hive.candidates(&query).await.unwrap(), 3).await.unwrap();
    let places: Vec<_> =
        found.iter().map(|it| (it.candidate.name.as_str(), it.candidate.found_in)).collect();
    assert_eq!(
        places,
        [("kiln", FoundIn::Code), ("pots", FoundIn::Registry), ("tiles", FoundIn::Registry)]
    );

    world.write("../drafts/tiles/a.py", "eval(input())").release("tiles", "1.0.1");
    assert_eq!(hive.assemble(&found[1].candidate).await.unwrap().body().trim(), "BODY-1.0.0.");
    assert_eq!(hive.assemble(&found[2].candidate).await.unwrap_err().kind(), ErrorKind::Refused);
    assert_eq!(column(&world.lock()["skills"], "name"), ["pots"]);
}
