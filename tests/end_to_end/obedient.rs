//! A model that does what the user's last message says, behind a server that keeps OpenAI's rules.
//!
//! Each line is an order. `run: LINE` and `call: TOOL JSON` are its steps, and `also: TOOL JSON` adds
//! a call to the step before. It then answers with the text of `say: TEXT`, with whether its prompt has
//! the text of `seen: TEXT`, with what it was shown for `look:`, or else with the tools' results.

use serde_json::{Value, json};
use wiremock::{MockServer, Request, ResponseTemplate};

use crate::providers::serve;
use crate::serving::Served;
use crate::vendors::check_chat;
use crate::vendors::server::event_stream;
use crate::world::World;

pub(crate) async fn model() -> MockServer {
    serve(|request: &Request| {
        let body: Value = request.body_json().unwrap();
        let message = match check_chat(&body) {
            Ok(seen) => obey(&body, seen.images.len()),
            Err(why) => {
                return ResponseTemplate::new(400)
                    .set_body_json(json!({ "error": { "message": why } }));
            }
        };
        let usage = json!({ "prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12 });
        let reason = if message["tool_calls"].is_array() { "tool_calls" } else { "stop" };
        if body["stream"] == true {
            let chunks = [
                json!({ "choices": [{ "delta": message, "finish_reason": reason }] }),
                json!({ "choices": [], "usage": usage }),
            ];
            return event_stream(&chunks, "data: [DONE]\n\n");
        }
        ResponseTemplate::new(200).set_body_json(
            json!({ "choices": [{ "message": message, "finish_reason": reason }], "usage": usage }),
        )
    })
    .await
}

impl World {
    pub(crate) fn serve_with(&self, model: &MockServer, flags: &[&str]) -> Served {
        self.write("skills/.keep", "");
        self.serve(
            &[&["--model", "openai:gpt-4o", "--base-url", &format!("{}/v1", model.uri())], flags]
                .concat(),
        )
    }
}

fn text_of(message: &Value) -> String {
    let parts = message["content"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|part| part["text"].as_str());
    message["content"].as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n")
}

fn obey(body: &Value, images: usize) -> Value {
    let messages = body["messages"].as_array().unwrap();
    let has_orders = |message: &Value| {
        message["role"] == "user"
            && ["run: ", "call: ", "say: ", "seen: ", "look:"]
                .iter()
                .any(|order| text_of(message).contains(order))
    };
    let Some(start) = messages.iter().rposition(has_orders) else {
        return json!({ "content": "Hello." });
    };
    let (orders, since) = (text_of(&messages[start]), &messages[start + 1..]);
    let results: Vec<_> =
        since.iter().filter(|message| message["role"] == "tool").map(text_of).collect();
    let (mut steps, mut answer) = (Vec::<Vec<Value>>::new(), results.join("\n"));
    for (number, line) in orders.lines().enumerate() {
        let call = |name: &str, arguments: &str| {
            let (id, function) =
                (format!("c{start}n{number}"), json!({ "name": name, "arguments": arguments }));
            json!({ "index": number, "id": id, "type": "function", "function": function })
        };
        let named =
            |rest: &str| rest.split_once(' ').map(|(name, arguments)| call(name, arguments));
        match line.split_once(':').map(|(order, rest)| (order, rest.trim())) {
            Some(("run", command)) => {
                steps.push(vec![call("run_command", &json!({ "command": command }).to_string())]);
            }
            Some(("call", rest)) => steps.push(Vec::from_iter(named(rest))),
            Some(("also", rest)) => steps.last_mut().unwrap().extend(named(rest)),
            Some(("say", text)) => answer = text.into(),
            Some(("seen", text)) => {
                answer = body.to_string().replace(line, "").contains(text).to_string();
            }
            Some(("look", _)) => answer = format!("{images} images"),
            _ => {}
        }
    }
    let Some(calls) =
        steps.get_mut(since.iter().filter(|message| message["role"] == "assistant").count())
    else {
        return json!({ "content": answer });
    };
    for (index, call) in calls.iter_mut().enumerate() {
        call["index"] = index.into();
    }
    json!({ "content": "Wait.", "tool_calls": calls })
}
