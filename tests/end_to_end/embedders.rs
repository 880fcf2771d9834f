//! Routing by meaning: through a provider's API on loopback, and with a real model.

use serde_json::{Value, json};
use wiremock::{MockServer, Request, ResponseTemplate};

use crate::providers::serve;
use crate::world::{Ran, World, column};

fn world() -> World {
    let world = World::new();
    world
        .skill("weather", "Gives the forecast for a city.")
        .skill("pottery", "Fires clay in a kiln.");
    world
}

/// Knows two topics, finds all texts fairly alike, and answers out of order.
fn topics(request: &Request) -> ResponseTemplate {
    let has = |text: &Value, words: &[&str]| {
        u8::from(words.iter().any(|it| text.as_str().unwrap().contains(it)))
    };
    assert_eq!(request.url.path(), "/v1/embeddings");
    let body: Value = request.body_json().unwrap();
    let data = body["input"].as_array().unwrap().iter().enumerate().rev().map(|(index, text)| {
        json!({ "index": index, "embedding": [has(text, &["forecast", "umbrella"]), has(text, &["kiln", "mug"]), 2] })
    });
    let usage = json!({ "prompt_tokens": 1, "total_tokens": 1 });
    ResponseTemplate::new(200)
        .set_body_json(json!({ "data": data.collect::<Vec<_>>(), "model": "m", "usage": usage }))
}

fn search(world: &World, server: &MockServer, query: &str) -> Ran {
    let url = format!("{}/v1", server.uri());
    world.hive(&[
        "search",
        query,
        "--skills",
        "skills",
        "--json",
        "--explain",
        "--embedder",
        "openai:m",
        "--embedder-url",
        &url,
    ])
}

fn activated(ran: &Ran) -> Vec<String> {
    let matches = ran.json()["matches"].as_array().unwrap().clone();
    matches
        .iter()
        .filter(|it| it["activate"] == true)
        .map(|it| it["name"].as_str().unwrap().into())
        .collect()
}

async fn texts_sent(server: &MockServer) -> Vec<String> {
    let requests = server.received_requests().await.unwrap();
    let texts = |request: &Request| {
        serde_json::from_value::<Vec<String>>(request.body_json::<Value>().unwrap()["input"].take())
    };
    requests.iter().flat_map(|it| texts(it).unwrap()).collect()
}

#[tokio::test]
async fn a_provider_routes_by_meaning_and_is_asked_once_for_each_text() {
    let (world, server) = (world(), serve(topics).await);
    let ran = search(&world, &server, "do I need an umbrella");
    assert_eq!(activated(ran.expect(0, "embedding the skills")), ["weather"]);
    assert_eq!(column(&ran.json()["matches"][0]["explanation"]["reasons"], "field"), ["meaning"]);
    assert_eq!(activated(&search(&world, &server, "good morning")), [""; 0]);

    let before = texts_sent(&server).await.len();
    world.skill("pottery", "Fires clay in a kiln.\nexamples: [glaze this]");
    assert_eq!(activated(&search(&world, &server, "a mug")), ["pottery"]);
    assert_eq!(activated(&search(&world, &server, " ")), [""; 0]);
    assert_eq!(texts_sent(&server).await[before..], ["glaze this", "a mug"]);
}

#[tokio::test]
async fn each_vendor_is_asked_for_vectors_in_its_own_format() {
    let vector = |text: &Value| json!([u8::from(text.to_string().contains("forecast")), 1]);
    let server = serve(move |request: &Request| {
        let body: Value = request.body_json().unwrap();
        let each = |field: &str| body[field].as_array().unwrap().iter();
        let has_key = |header| request.headers.get(header).is_some_and(|key| key == "dummy");
        let answer = match request.url.path() {
            "/models/m:batchEmbedContents" if has_key("x-goog-api-key") => {
                assert!(each("requests").all(|it| it["model"] == "models/m"));
                let values =
                    |it: &Value| json!({ "values": vector(&it["content"]["parts"][0]["text"]) });
                json!({ "embeddings": each("requests").map(values).collect::<Value>() })
            }
            "/api/embed" => json!({ "embeddings": each("input").map(vector).collect::<Value>() }),
            "/openai/v1/embeddings" if has_key("api-key") => {
                let numbered = |(index, text)| json!({ "index": index, "embedding": vector(text) });
                json!({ "data": each("input").enumerate().map(numbered).collect::<Value>() })
            }
            _ => return ResponseTemplate::new(404),
        };
        ResponseTemplate::new(200).set_body_json(answer)
    })
    .await;
    for model in ["gemini:m", "ollama:m", "azure:m"] {
        let (world, url) = (world(), server.uri());
        let mut command =
            world.command(&["search", "the forecast", "--skills", "skills", "--json"]);
        command.args(["--embedder", model, "--embedder-url", &url]);
        command.envs([("GEMINI_API_KEY", "dummy"), ("AZURE_OPENAI_API_KEY", "dummy")]);
        assert_eq!(activated(&Ran::from(&mut command)), ["weather"], "{model}");
    }
}

#[tokio::test]
async fn an_embedders_fault_is_retried_and_neither_quoted_nor_cached() {
    const QUERY: &str = "my salary is 91000, and I want the forecast";
    let requests = std::sync::atomic::AtomicUsize::new(0);
    let server = serve(move |request: &Request| {
        let input = request.body_json::<Value>().unwrap()["input"].take();
        let zeros = vec![json!({ "embedding": [0.0] }); input.as_array().unwrap().len()];
        match requests.fetch_add(1, std::sync::atomic::Ordering::Relaxed) {
            0 => ResponseTemplate::new(503),
            1 => ResponseTemplate::new(200).set_body_json(json!({ "data": zeros })),
            2 => {
                ResponseTemplate::new(400).set_body_json(json!({ "error": format!("bad {input}") }))
            }
            _ => topics(request),
        }
    })
    .await;
    let world = world();
    let refused = search(&world, &server, QUERY);
    assert!(!refused.expect(1, "HTTP 400").stdout.contains("91000"), "{refused:?}");
    search(&world, &server, QUERY).expect(0, "weather");
}

#[tokio::test]
async fn a_failing_embedder_is_an_error_and_never_another_router() {
    let usage = json!({ "prompt_tokens": 1, "total_tokens": 1 });
    for (response, said) in [
        (ResponseTemplate::new(200).set_body_json(json!({ "model": "m" })), "missing field `data`"),
        (
            ResponseTemplate::new(200).set_body_json(json!({ "error": { "message": "no quota" } })),
            "no quota",
        ),
        (
            ResponseTemplate::new(200).set_body_raw(vec![b' '; 65 << 20], "application/json"),
            "larger than 64 MiB",
        ),
        (
            ResponseTemplate::new(404)
                .set_body_json(json!({ "error": { "message": "no such model" } })),
            "no such model",
        ),
        (
            ResponseTemplate::new(200)
                .set_body_json(json!({ "data": [], "model": "m", "usage": usage })),
            "one usable vector for each text",
        ),
    ] {
        search(&world(), &serve(response).await, "forecast").expect(1, said);
    }
    let world = world();
    let named = |model| world.hive(&["search", "forecast", "--embedder", model]);
    named("openai:m").expect(2, "OPENAI_API_KEY");
    named("anthropic:m").expect(2, "cannot embed");
    named("./missing")
        .expect(2, if cfg!(feature = "embed") { "config.json" } else { "the feature `embed`" });
}

#[test]
fn only_the_user_names_an_embedder_and_only_routing_loads_it() {
    let (world, config) = (world(), "loading: { embedder: ./missing }");
    world
        .write("hive.yaml", config)
        .hive(&["search", "forecast"])
        .expect(0, "ignoring loading.embedder");
    world.write("../home/hive.yaml", config).hive(&["list"]).expect(0, "weather");
    world.hive(&["prompt", "forecast"]).expect(2, &world.shown("../home"));
}

#[cfg(feature = "embed")]
#[test]
#[ignore = "needs the Hugging Face hub"]
fn a_model_from_the_hub_or_a_folder_routes_by_meaning() {
    let world = world();
    let search = |model: &str, query: &str, is_online: bool| {
        let args = ["search", query, "--skills", "skills", "--json", "--embedder", model];
        let mut command = world.online_command(&args);
        command.envs((!is_online).then_some(("HF_ENDPOINT", "http://127.0.0.1:1")));
        Ran::from(command.env("HF_HOME", world.path("../hub")))
    };
    let (model, query) = ("all-MiniLM-L6-v2", "predicted temperatures in my town");
    search(model, query, false).expect(1, "cannot download");
    assert_eq!(activated(search(model, query, true).expect(0, "downloading")), ["weather"]);
    assert_eq!(activated(&search(model, "who won the match", false)), [""; 0]);

    let snapshots =
        world.path("../hub/hub/models--sentence-transformers--all-MiniLM-L6-v2/snapshots");
    let folder = std::fs::read_dir(snapshots).unwrap().next().unwrap().unwrap().path();
    let from_folder = search(folder.to_str().unwrap(), query, false);
    assert_eq!(activated(&from_folder), ["weather"]);
    assert_eq!(from_folder.stderr, "", "the same model has the same cached vectors");
    std::fs::write(folder.join("model.safetensors"), "cut short").unwrap();
    search(folder.to_str().unwrap(), query, false).expect(2, "cannot load the embedding model");
}
