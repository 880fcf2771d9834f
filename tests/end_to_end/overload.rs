//! A server with more than it can hold says so, and serves again afterwards.

use std::io::{Read, Write};
use std::net::Shutdown;

use serde_json::json;

use crate::serving::ADMIN;
use crate::world::{World, assert_has, eventually};

#[test]
fn workspaces_within_their_limits_cannot_together_pass_the_servers() {
    let world = World::new();
    let gate = world.with_waiting_step().shown("../gate");
    let [last, others @ ..] = ["a", "b", "c", "d", "e"].map(|it| world.token(it, "run"));
    let server = world.serve(&["--max-tasks", "1", "--allow-read", &gate]);
    let work = json!({ "intent": "wait" });
    let running = others.map(|token| (server.start(&token, work.clone()), token));

    assert_has(server.expect(503, &last, "POST /tasks", &work).to_string(), "too many tasks");
    assert_eq!(server.get(&last, "/tasks")["tasks"], json!([]));

    world.write("../gate/open", "");
    for (task, token) in &running {
        server.ends(token, task, "succeeded");
    }
    eventually(|| server.send(&last, "POST /tasks", "", work.to_string().as_bytes()).0 == 200);
}

#[test]
fn bodies_in_flight_are_held_to_512_mib() {
    let world = World::new();
    let server = world.serve(&[]);
    let (request, length) = ("POST /uploads?name=a", format!("Content-Length: {}\r\n", 64 << 20));
    let mut uploads = [(); 11].map(|()| server.open(ADMIN, request, &length, b""));
    // In turns, so that none is ended for a pause. None is finished, so none gives its room back.
    let mebibyte = vec![0; 1 << 20];
    for _ in 0..63 {
        for upload in &mut uploads {
            upload.write_all(&mebibyte).ok();
        }
    }
    let answers = uploads.map(|mut upload| {
        let mut answer = Vec::new();
        upload.shutdown(Shutdown::Write).ok();
        upload.read_to_end(&mut answer).ok();
        String::from_utf8(answer).unwrap()
    });
    let refused: Vec<_> = answers.iter().filter(|it| it.contains(" 503 ")).collect();
    assert!((1..=5).contains(&refused.len()), "{answers:?}");
    assert_has(refused[0], "too many large requests");
    eventually(|| server.send(ADMIN, request, "", &mebibyte).0 == 201);
}
