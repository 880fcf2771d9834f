//! Images and PDFs on their way to a model.

use std::io::Cursor;

use hive_facade::models::{Media, Message, Prompt, Reply, ScriptedModel};
use hive_facade::tools::{FnTool, ToolReply, ToolSpec};
use hive_facade::{Ending, History, Request};
use image::{DynamicImage, GrayImage, ImageEncoder, ImageFormat};
use serde_json::json;

use crate::models::{model, recording};
use crate::vendors::server::{MODELS, Vendor};
use crate::world::{World, assert_has};

pub(crate) const PDF: &str = "%PDF-1.4\n1 0 obj <</Type /Page>> endobj\n%%EOF\n";

fn encoded(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut image = DynamicImage::from(GrayImage::new(width, height));
    if format == ImageFormat::Gif {
        image = image.into_rgb8().into();
    }
    let mut bytes = Vec::new();
    image.write_to(Cursor::new(&mut bytes), format).unwrap();
    bytes
}

pub(crate) fn png(width: u32, height: u32) -> Vec<u8> {
    encoded(width, height, ImageFormat::Png)
}

fn shown(prompt: &Prompt) -> Vec<&Media> {
    prompt.messages.iter().flat_map(Message::media).collect()
}

/// What the model gets when it reads this file of a skill's.
async fn read(name: &str, bytes: &[u8]) -> ToolReply {
    let world = World::new();
    world.skill("demo", "d").write(&format!("skills/demo/{name}"), bytes);
    let call = Reply::call("read_resource", json!({ "skill": "demo", "path": name }));
    let (_, model) = world.converse("/demo", [call]).await;
    let Some(Message::Tool(_, reply)) = model.requests()[1].messages.pop() else { panic!() };
    reply
}

#[tokio::test]
async fn an_image_arrives_in_a_form_that_every_provider_takes() {
    // A phone's photograph, which EXIF says to turn by a quarter.
    let mut turned = Vec::new();
    let mut encoder = image::codecs::jpeg::JpegEncoder::new(&mut turned);
    encoder
        .set_exif_metadata(
            b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0".into(),
        )
        .unwrap();
    GrayImage::new(40, 20).write_with_encoder(encoder).unwrap();
    for (name, bytes, media_type, size) in [
        ("a.png", png(30, 20), "image/png", (30, 20)),
        ("misnamed.jpg", png(30, 20), "image/png", (30, 20)),
        ("no-extension", encoded(30, 20, ImageFormat::Jpeg), "image/jpeg", (30, 20)),
        ("A.GIF", encoded(30, 20, ImageFormat::Gif), "image/png", (30, 20)),
        ("a.webp", encoded(30, 20, ImageFormat::WebP), "image/png", (30, 20)),
        ("a.bmp", encoded(30, 20, ImageFormat::Bmp), "image/png", (30, 20)),
        ("wide.png", png(9000, 90), "image/png", (2000, 20)),
        ("line.png", png(1, 9000), "image/png", (1, 2000)),
        ("turned.jpg", turned, "image/jpeg", (20, 40)),
    ] {
        let reply = read(name, &bytes).await;
        let image = image::load_from_memory(reply.media[0].bytes()).unwrap();
        assert_eq!(
            (reply.media[0].media_type(), (image.width(), image.height())),
            (media_type, size),
            "{name}"
        );
        assert_has(reply.text, &format!("{}×{} pixels", size.0, size.1));
    }
    assert_eq!(read("a.png", &png(30, 20)).await.media[0].bytes(), png(30, 20));
    assert_eq!(read("cars.txt", b"BMW sales").await.text, "BMW sales");
}

#[tokio::test]
async fn a_corrupt_or_enormous_file_is_a_tool_error() {
    let (whole, photo) = (png(300, 200), encoded(300, 200, ImageFormat::Jpeg));
    // A header that claims 60,000 pixels each way.
    let mut bomb = encoded(1, 1, ImageFormat::Jpeg);
    let frame = bomb.windows(2).position(|pair| pair == b"\xff\xc0").unwrap();
    bomb[frame + 5..frame + 9].copy_from_slice(&[0xea, 0x60, 0xea, 0x60]);
    let long = PDF.replace("<</Type /Page>>", &"<</Type /Page>>".repeat(101));
    let locked = PDF.replace("endobj", "/Encrypt 2 0 R");
    for (name, bytes, cause) in [
        ("a.png", &whole[..whole.len() / 2], "corrupt"),
        ("a.jpg", &photo[..photo.len() - 200], "cut off"),
        ("a.png", b"<html>404</html>", "nor an image"),
        ("a.png", b"", "nor an image"),
        ("a.jpg", &bomb, "too large"),
        ("a.pdf", &PDF.as_bytes()[..20], "cut off"),
        ("a.pdf", long.as_bytes(), "more than 100 pages"),
        ("a.pdf", locked.as_bytes(), "encrypted"),
    ] {
        let reply = read(name, bytes).await;
        assert!(reply.failed && reply.media.is_empty(), "{reply:?}");
        assert_has(reply.text, cause);
    }
}

#[tokio::test]
async fn a_users_corrupt_image_is_named_and_the_run_goes_on() {
    let (world, vendor) = (World::new(), Vendor::start(MODELS[2]).await);
    world.write("bad.png", "oops").write("good.png", png(3, 4)).write("notes.txt", "text");
    let files = ["--file", "bad.png", "--file", "good.png", "--file", "notes.txt"];
    let ran = world.hive(
        &[&["run", "look", "--model", MODELS[2].0, "--base-url", &vendor.url], &files[..]].concat(),
    );
    ran.expect(0, "warning: bad.png is not shown");
    assert_eq!(vendor.last().images, [(3, 4)]);
    assert_has(vendor.last().body.to_string(), "is not shown");
}

#[tokio::test]
async fn a_model_that_cannot_see_is_told_so() {
    let world = World::new();
    world.write("a.png", png(3, 4)).write("a.pdf", PDF);
    let request = || Request::new("look").file(world.path("a.png")).file(world.path("a.pdf"));
    for (name, vision, refusals) in [
        ("openai:blind", None, 2),
        ("openai:blind", Some(false), 0),
        ("groq:openai/gpt-oss-120b", None, 0),
    ] {
        let vendor = Vendor::start((name, "/v1")).await;
        let spec = vision.map_or(vendor.spec(), |can_see| vendor.spec().vision(can_see));
        let (builder, events) = recording(world.builder().model("default", spec));
        builder.build().await.unwrap().run(request()).await.unwrap();
        assert_has(json!(*events.lock().unwrap()).to_string(), "a.png is not shown to the model");
        assert_eq!((vendor.last().images.len(), vendor.refusals().len()), (0, refusals), "{name}");
        assert_has(vendor.last().body.to_string(), "this model cannot see");
    }
    let own = model(|prompt| {
        Reply::say(format!("{} {}", shown(prompt).len(), prompt.contains("cannot see PDFs")))
    });
    let hive = world.builder().custom_model("default", own).build().await.unwrap();
    assert_eq!(hive.run(request()).await.unwrap().text(), "0 true");
}

#[tokio::test]
async fn of_more_images_than_a_provider_takes_the_newest_stay() {
    let (world, vendor) = (World::new(), Vendor::start(MODELS[6]).await);
    let mut request = Request::new("look");
    for width in 1..=5 {
        request = request.file(
            world.write(&format!("{width}.png"), png(width, 1)).path(&format!("{width}.png")),
        );
    }
    world
        .builder()
        .model("default", vendor.spec())
        .build()
        .await
        .unwrap()
        .run(request)
        .await
        .unwrap();
    assert_eq!((vendor.last().images, vendor.refusals().len()), (vec![(3, 1), (4, 1), (5, 1)], 0));
}

#[tokio::test]
async fn an_earlier_turns_file_makes_room_before_its_words_do() {
    let world = World::new();
    let pages = PDF.replace("<</Type /Page>>", &"<</Type /Page>>".repeat(30));
    world.write("a.pdf", &pages).write("b.pdf", &pages);
    let script = ScriptedModel::new(vec![Reply::say("ok"); 4]);
    let (builder, events) = recording(world.builder().custom_model("default", script.clone()));
    let (hive, mut history) = (builder.build().await.unwrap(), History::default());
    let turns =
        [("my name is Ann", "a.pdf"), ("again", "a.pdf"), ("compare", "b.pdf"), ("back", "a.pdf")];
    for (message, file) in turns {
        let request = Request::new(message).file(world.path(file)).history(history);
        history = hive.run(request).await.unwrap().history().unwrap().clone();
    }
    let names = |prompt| shown(prompt).iter().map(|media| media.name()).collect::<String>();
    let requests = script.requests();
    assert_eq!(
        requests.iter().map(names).collect::<Vec<_>>(),
        ["a.pdf", "a.pdf", "b.pdf", "a.pdf"]
    );
    assert!(requests[2].contains("Ann"));
    let mut events = events.lock().unwrap().clone();
    events.retain(|event| matches!(event, hive_facade::Event::Warning { .. }));
    assert_eq!(json!(events).to_string().matches("a.pdf is not shown").count(), 1);
}

#[tokio::test]
async fn images_count_in_the_budgets() {
    let world = World::new();
    let bytes = png(840, 840);
    world.write("a.png", &bytes).write("a.txt", "");
    let camera =
        FnTool::new(ToolSpec::new("camera", "Looks.", json!({ "type": "object" })), move |_| {
            std::future::ready(Ok(
                ToolReply::success("Click.").with_media(Media::new("view", bytes.clone()))
            ))
        });
    let script = ScriptedModel::new(
        vec![Reply::call("camera", json!({})); 3].into_iter().chain([Reply::say("Done")]),
    );
    let hive =
        world.builder().tool(camera).custom_model("default", script.clone()).build().await.unwrap();
    let with = |file| Request::new("look").file(world.path(file));
    let size = async |file| hive.prompt(with(file)).await.unwrap().prompt_tokens;
    assert!((900..950).contains(&(size("a.png").await - size("a.txt").await)));
    assert_eq!(
        hive.run(with("a.png").max_run_tokens(800)).await.unwrap().ending(),
        Ending::OutOfTokens
    );

    let outcome =
        hive.run(with("a.png").context_tokens(3600).history(History::default())).await.unwrap();
    let last = script.requests().pop().unwrap();
    assert_eq!(
        shown(&last).iter().map(|media| media.name()).collect::<Vec<_>>(),
        ["a.png", "view"]
    );
    assert!(last.contains("no room") && !last.messages.last().unwrap().media().is_empty());
    let stored: History = serde_json::from_str(&json!(outcome.history()).to_string()).unwrap();
    assert_eq!(Some(&stored), outcome.history());
}
