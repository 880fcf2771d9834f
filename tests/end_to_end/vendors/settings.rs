//! A model's settings, and the choice between OpenAI's APIs.

use hive_facade::Request;
use hive_facade::models::{Api, Effort, ModelSettings};
use hive_facade::tools::{ToolChoice, ToolSpec};
use serde_json::{Value, json};

use super::server::{MODELS, Step, Vendor};
use crate::world::World;

#[tokio::test]
async fn each_vendor_gets_the_settings_under_its_own_names() {
    #[rustfmt::skip]
    let cases = [
        (MODELS[0], json!({ "/max_output_tokens": 5000, "/reasoning/effort": "low", "/temperature": 0.5 })),
        (("openai:gpt-4o", "/v1"), json!({ "/max_completion_tokens": 5000, "/reasoning_effort": "low", "/temperature": 0.5 })),
        (("mistral:m", "/v1"), json!({ "/max_tokens": 5000, "/reasoning_effort": "low" })),
        (("openrouter:a/b", "/v1"), json!({ "/max_tokens": 5000, "/reasoning/effort": "low" })),
        (("anthropic:claude-opus-4-6", ""), json!({ "/max_tokens": 5000, "/output_config/effort": "low", "/temperature": 0.5 })),
        (("anthropic:claude-haiku-4-5", ""), json!({ "/thinking/budget_tokens": 2048 })),
        (MODELS[3], json!({ "/generationConfig": { "maxOutputTokens": 5000, "temperature": 0.5, "thinkingConfig": { "thinkingLevel": "low" } } })),
        (("gemini:gemini-2.5-pro", "/v1beta"), json!({ "/generationConfig/thinkingConfig/thinkingBudget": 2048 })),
        (MODELS[5], json!({ "/inferenceConfig/maxTokens": 5000, "/additionalModelRequestFields/output_config/effort": "low" })),
        (("bedrock:openai.gpt-6-sol", ""), json!({ "/additionalModelRequestFields/reasoning/effort": "low" })),
        (MODELS[9], json!({ "/options": { "num_ctx": 9000, "num_predict": 5000, "temperature": 0.5 }, "/think": "low" })),
    ];
    let world = World::new();
    for (model, expected) in cases {
        let vendor = Vendor::start(model).await;
        let spec = vendor.spec().max_tokens(77).temperature(0.5).context_tokens(9000);
        let hive = world.builder().model("default", spec).build().await.unwrap();
        hive.run(Request::new("hi").max_tokens(5000).reasoning_effort(Effort::Low)).await.unwrap();
        for (pointer, value) in expected.as_object().unwrap() {
            assert_eq!(vendor.last().body.pointer(pointer), Some(value), "{model:?}");
        }
    }
}

#[tokio::test]
async fn each_vendor_gets_the_sampling_and_the_forced_tool_or_there_is_a_warning() {
    #[rustfmt::skip]
    let cases = [
        (MODELS[0], 2, json!({ "/top_p": 0.5, "/tool_choice": { "type": "function", "name": "f" } })),
        (MODELS[1], 0, json!({ "/random_seed": 7, "/stop": ["END"], "/tool_choice/function/name": "f" })),
        (("anthropic:claude-haiku-4-5", ""), 1, json!({ "/stop_sequences": ["END"], "/tool_choice": { "type": "tool", "name": "f" } })),
        (MODELS[3], 0, json!({ "/generationConfig/topP": 0.5, "/generationConfig/seed": 7, "/toolConfig/functionCallingConfig": { "mode": "ANY", "allowedFunctionNames": ["f"] } })),
        (MODELS[13], 1, json!({ "/inferenceConfig/topP": 0.5, "/toolConfig/toolChoice/tool/name": "f" })),
        (MODELS[9], 0, json!({ "/options/top_p": 0.5, "/options/stop": ["END"] })),
    ];
    let (world, mut settings) = (World::new(), ModelSettings::default());
    (settings.top_p, settings.seed) = (Some(0.5), Some(7));
    let tool = ToolSpec::new("f", "Does it.", json!({ "type": "object", "properties": {} }));
    let request = Request::new("hi")
        .settings(settings)
        .stop_at("END")
        .client_tool(tool)
        .tool_choice(ToolChoice::Named("f".into()));
    for (model, lacking, expected) in cases {
        let vendor = Vendor::start(model).await;
        vendor.script([Step::say("No need."), Step::call("f", json!({}))]);
        let hive = world.builder().model("default", vendor.spec()).build().await.unwrap();
        let outcome = hive.run(request.clone()).await.unwrap();
        assert_eq!(
            (outcome.pending_calls().len(), outcome.warnings().len(), vendor.refusals()),
            (1, lacking, vec![]),
            "{model:?}"
        );
        for (pointer, value) in expected.as_object().unwrap() {
            assert_eq!(vendor.seen()[0].body.pointer(pointer), Some(value), "{model:?}");
        }
    }
}

#[tokio::test]
async fn an_effort_that_a_model_lacks_becomes_the_nearest() {
    let world = World::new();
    for (model, effort, pointer, expected) in [
        (MODELS[2], Effort::None, "/output_config/effort", json!("low")),
        (("anthropic:claude-opus-4-6", ""), Effort::XHigh, "/output_config/effort", json!("high")),
        (("anthropic:claude-haiku-4-5", ""), Effort::High, "/thinking", Value::Null),
        (MODELS[3], Effort::None, "/generationConfig/thinkingConfig/thinkingLevel", json!("low")),
    ] {
        let vendor = Vendor::start(model).await;
        let spec = vendor.spec().reasoning_effort(effort).max_tokens(1000);
        world.builder().model("default", spec).build().await.unwrap().run("hi").await.unwrap();
        assert_eq!(vendor.last().body.pointer(pointer).unwrap_or_default(), &expected, "{model:?}");
    }
}

#[tokio::test]
async fn the_defaults_leave_room_for_a_long_answer_and_a_long_prompt() {
    let world = World::new();
    let long = "word ".repeat(40_000);
    for (model, message, pointer, expected) in [
        (MODELS[2], "hi", "/max_tokens", json!(64_000)),
        (MODELS[5], "hi", "/inferenceConfig/maxTokens", json!(32_000)),
        (("bedrock:qwen.qwen3-coder-next", ""), "hi", "/inferenceConfig", Value::Null),
        (MODELS[9], "hi", "/options/num_ctx", json!(32_768)),
        (MODELS[9], &long, "/options/num_ctx", json!(65_536)),
    ] {
        let vendor = Vendor::start(model).await;
        world
            .builder()
            .model("default", vendor.spec())
            .build()
            .await
            .unwrap()
            .run(message)
            .await
            .unwrap();
        assert_eq!(vendor.last().body.pointer(pointer).unwrap_or_default(), &expected, "{model:?}");
    }
}

#[tokio::test]
async fn the_api_goes_by_the_name_the_setting_or_the_refusal() {
    let world = World::new();
    let dated = |version| format!("?api-version={version}");
    for (model, base, api, path, refusals) in [
        ("openai:gpt-5.6", "/v1".into(), None, "/v1/responses", 0),
        ("openai:gpt-4o", "/v1".into(), None, "/v1/chat/completions", 0),
        ("openai:gpt-4o", "/v1".into(), Some(Api::Responses), "/v1/responses", 0),
        ("openai:gpt-5.4", "/v1".into(), Some(Api::Chat), "/v1/chat/completions", 0),
        ("azure:prod", String::new(), None, "/openai/v1/responses", 1),
        ("azure:gpt-6", dated("2024-10-21"), None, "/openai/v1/responses", 0),
        (
            "azure:gpt-6",
            dated("2025-04-01-preview"),
            None,
            "/openai/responses?api-version=2025-04-01-preview",
            0,
        ),
    ] {
        let vendor = Vendor::start((model, &base)).await;
        let spec = api.map_or(vendor.spec(), |api| vendor.spec().api(api));
        let hive = world.builder().model("default", spec).build().await.unwrap();
        for _ in 0..2 {
            hive.run("hi").await.unwrap();
        }
        assert_eq!((&*vendor.last().path, vendor.refusals().len()), (path, refusals), "{model}");
    }
}

#[tokio::test]
async fn settings_come_from_the_configuration_and_from_flags() {
    let (world, vendor) = (World::new(), Vendor::start(MODELS[0]).await);
    let model = json!({ "model": "openai:gpt-4o", "base_url": vendor.url, "api": "responses", "max_tokens": 77, "temperature": 0 });
    world.write("../home/hive.yaml", json!({ "models": { "default": model } }).to_string());
    world.hive(&["run", "hi", "--max-tokens", "88"]).expect(0, "Done");
    let body = vendor.last().body;
    assert_eq!((&body["max_output_tokens"], &body["temperature"]), (&json!(88), &json!(0.0)));

    world.hive(&["run", "hi", "--temperature", "7"]).expect(2, "`temperature` must be from 0 to 2");
    world.hive(&["run", "hi", "--context-tokens", "128"]).expect(2, "write 128k as 128000");
    world.hive(&["run", "hi", "--reasoning-effort", "hgh"]).expect(2, "`high`");
    world.hive(&["run", "hi", "--model", "ollama:m", "--api", "chat"]).expect(2, "OpenAI's format");
    world
        .hive(&[
            "run",
            "hi",
            "--model",
            "openai:gpt-5.6",
            "--base-url",
            &vendor.url,
            "--api",
            "chat",
        ])
        .expect(1, "`api` to responses");
    world
        .hive(&["run", "hi", "--model", "claude-opus-5-5"])
        .expect(2, "such as anthropic:claude-opus-5-5");
}
