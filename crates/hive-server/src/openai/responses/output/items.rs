//! A response's output items, and the events of a stream that build them. At most one is open at a time.

use hive_facade::Event;
use hive_facade::tools::ToolCall;
use serde_json::{Value, json};

use super::merge;
use crate::conversation::{HOSTED_CALL, item_id};
use crate::openai::options::HOSTED_SHELL;
use crate::openai::wire;

pub(super) struct Items {
    task: String,
    /// That of the hosted shell. Without one, commands are not shown.
    environment: Option<Value>,
    done: Vec<Value>,
    /// The text of the open message.
    message: Option<String>,
    /// The `call_id` of the command that has no output yet.
    running: Option<String>,
    events: Vec<Value>,
    sequence: u64,
}

impl Items {
    pub(super) fn new(task: &str, environment: Option<Value>) -> Self {
        Self {
            task: task.into(),
            environment,
            done: Vec::new(),
            message: None,
            running: None,
            events: Vec::new(),
            sequence: 0,
        }
    }

    pub(super) fn all(&self) -> &[Value] {
        &self.done
    }

    /// That of all the messages.
    pub(super) fn text(&self) -> String {
        self.done.iter().filter_map(|item| item["content"][0]["text"].as_str()).collect()
    }

    pub(super) fn take_events(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.events)
    }

    pub(super) fn emit(&mut self, kind: &str, fields: Value) {
        let mut event = json!({ "type": kind, "sequence_number": self.sequence });
        merge(&mut event, fields);
        self.events.push(event);
        self.sequence += 1;
    }

    pub(super) fn hear(&mut self, event: &Event) {
        match event {
            Event::Text { text } if !text.is_empty() => self.write(text),
            Event::ToolStarted(call) => {
                self.end_message(Vec::new(), "completed", "commentary");
                self.start_command(call);
            }
            Event::ScriptEnded { stdout, stderr, exit_code } => {
                self.end_command(stdout, stderr, *exit_code);
            }
            // It was refused, and no script ran.
            Event::ToolFinished(used) if is_command(&used.name) => {
                self.end_command("", &used.result, Some(1));
            }
            _ => {}
        }
    }

    /// Closes the last message, which has this text unless its own has been streamed.
    pub(super) fn end_answer(&mut self, text: &str, citations: Vec<Value>, is_whole: bool) {
        let has_said_it = self.done.last().is_some_and(|last| last["content"][0]["text"] == text);
        if self.message.is_none() && !text.is_empty() && !has_said_it {
            self.write(text);
        }
        self.end_message(
            citations,
            if is_whole { "completed" } else { "incomplete" },
            "final_answer",
        );
    }

    /// Closes what a failure has left open.
    pub(super) fn break_off(&mut self) {
        self.end_message(Vec::new(), "incomplete", "commentary");
        self.end_command("", "The response ended before this command did.", None);
    }

    pub(super) fn add_client_call(&mut self, index: usize, call: &ToolCall, is_shell: bool) {
        let call_id = item_id("call", &self.task, index);
        if is_shell {
            let arguments = &call.arguments;
            let action = json!({ "commands": arguments["commands"], "timeout_ms": arguments["timeout_ms"], "max_output_length": null });
            return self.add(json!({ "type": "shell_call", "id": self.next_id("sh"), "call_id": call_id, "action": action, "environment": { "type": "local" } }));
        }
        let (id, arguments) = (self.next_id("fc"), wire::arguments(call));
        let mut item = json!({ "type": "function_call", "id": id, "call_id": call_id, "name": call.name, "arguments": "" });
        self.open(item.clone());
        self.emit_for(&id, "response.function_call_arguments.delta", json!({ "delta": arguments }));
        self.emit_for(
            &id,
            "response.function_call_arguments.done",
            json!({ "name": call.name, "arguments": arguments }),
        );
        item["arguments"] = arguments.into();
        self.close(item, "completed");
    }

    fn write(&mut self, text: &str) {
        let id = self.next_id("msg");
        if self.message.is_none() {
            self.open(json!({ "type": "message", "id": id, "role": "assistant", "content": [] }));
            self.emit_for(
                &id,
                "response.content_part.added",
                json!({ "content_index": 0, "part": part("", &[]) }),
            );
        }
        self.message.get_or_insert_default().push_str(text);
        self.emit_for(
            &id,
            "response.output_text.delta",
            json!({ "content_index": 0, "delta": text, "logprobs": [] }),
        );
    }

    fn end_message(&mut self, mut citations: Vec<Value>, status: &str, phase: &str) {
        let Some(text) = self.message.take() else { return };
        let id = self.next_id("msg");
        for (index, citation) in citations.iter_mut().enumerate() {
            // In characters. A file that the text does not name is cited at its start, with no length.
            let name = citation["filename"].as_str().unwrap_or_default();
            let span = text.find(name).map(|at| {
                [&text[..at], &text[..at + name.len()]].map(|before| before.chars().count())
            });
            let [start, end] = span.unwrap_or_default();
            merge(citation, json!({ "start_index": start, "end_index": end }));
            let fields =
                json!({ "content_index": 0, "annotation_index": index, "annotation": citation });
            self.emit_for(&id, "response.output_text.annotation.added", fields);
        }
        let part = part(&text, &citations);
        self.emit_for(
            &id,
            "response.output_text.done",
            json!({ "content_index": 0, "text": text, "logprobs": [] }),
        );
        self.emit_for(
            &id,
            "response.content_part.done",
            json!({ "content_index": 0, "part": part }),
        );
        self.close(json!({ "type": "message", "id": id, "role": "assistant", "phase": phase, "content": [part] }), status);
    }

    fn start_command(&mut self, call: &ToolCall) {
        let Some(environment) = self.environment.clone().filter(|_| is_command(&call.name)) else {
            return;
        };
        let call_id = self.running.insert(self.next_id(HOSTED_CALL)).clone();
        let action = json!({ "commands": [command_line(call)], "timeout_ms": null, "max_output_length": null });
        self.add(json!({ "type": "shell_call", "id": self.next_id("sh"), "call_id": call_id, "action": action, "environment": environment }));
    }

    fn end_command(&mut self, stdout: &str, stderr: &str, exit_code: Option<i32>) {
        let Some(call_id) = self.running.take() else { return };
        let outcome = exit_code.map_or_else(
            || json!({ "type": "timeout" }),
            |code| json!({ "type": "exit", "exit_code": code }),
        );
        let output = json!([{ "stdout": stdout, "stderr": stderr, "outcome": outcome }]);
        self.add(json!({ "type": "shell_call_output", "id": self.next_id("sho"), "call_id": call_id, "output": output, "max_output_length": null }));
    }

    fn add(&mut self, item: Value) {
        self.open(item.clone());
        self.close(item, "completed");
    }

    fn open(&mut self, mut item: Value) {
        item["status"] = "in_progress".into();
        self.emit(
            "response.output_item.added",
            json!({ "output_index": self.done.len(), "item": item }),
        );
    }

    fn close(&mut self, mut item: Value, status: &str) {
        item["status"] = status.into();
        self.emit(
            "response.output_item.done",
            json!({ "output_index": self.done.len(), "item": item }),
        );
        self.done.push(item);
    }

    fn emit_for(&mut self, id: &str, kind: &str, mut fields: Value) {
        merge(&mut fields, json!({ "item_id": id, "output_index": self.done.len() }));
        self.emit(kind, fields);
    }

    fn next_id(&self, prefix: &str) -> String {
        item_id(prefix, &self.task, self.done.len())
    }
}

fn part(text: &str, citations: &[Value]) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": citations, "logprobs": [] })
}

fn is_command(tool: &str) -> bool {
    [HOSTED_SHELL, "run_script"].contains(&tool)
}

/// A skill's script is shown as the line that would run it.
fn command_line(ToolCall { arguments, .. }: &ToolCall) -> String {
    if let Some(command) = arguments["command"].as_str() {
        return command.into();
    }
    let words = [&arguments["script"]]
        .into_iter()
        .chain(arguments["args"].as_array().into_iter().flatten());
    shlex::try_join(words.filter_map(Value::as_str)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use hive_facade::tools::{ToolReply, ToolUse};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Text, a command that runs, one that is refused, and another tool.
    const STEPS: &[&[u8]] = &[&[0], &[1, 2, 3], &[1, 3], &[4]];

    fn event(choice: u8) -> Event {
        let call = |name| ToolCall::new("c", name, json!({ "command": "ls" }));
        match choice {
            0 => Event::Text { text: "好 ".into() },
            1 => Event::ToolStarted(call(HOSTED_SHELL)),
            2 => {
                Event::ScriptEnded { stdout: "a".into(), stderr: String::new(), exit_code: Some(0) }
            }
            3 => Event::ToolFinished(ToolUse::new(call(HOSTED_SHELL), ToolReply::failure("no"))),
            _ => Event::ToolStarted(call("read_file")),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_events_build_the_items(steps in prop::collection::vec(prop::sample::select(STEPS), 0..8), has_failed: bool) {
            let mut items = Items::new("0123456789abcdef", Some(json!({})));
            for choice in steps.concat() {
                items.hear(&event(choice));
            }
            if !has_failed {
                items.end_answer("Done.", Vec::new(), true);
            }
            items.break_off();
            let (mut built, mut open, mut text) = (Vec::new(), None, String::new());
            for (sequence, event) in items.take_events().into_iter().enumerate() {
                prop_assert_eq!(&event["sequence_number"], sequence);
                prop_assert_eq!(&event["output_index"], built.len());
                match event["type"].as_str().unwrap() {
                    "response.output_item.added" => prop_assert_eq!(open.replace(event["item"]["id"].clone()), None),
                    "response.output_item.done" => {
                        prop_assert_eq!(open.take(), Some(event["item"]["id"].clone()));
                        built.push(event["item"].clone());
                    }
                    _ => prop_assert_eq!(open.as_ref(), Some(&event["item_id"])),
                }
                text += event["delta"].as_str().unwrap_or_default();
            }
            prop_assert_eq!((&built[..], text, open), (items.all(), items.text(), None));
            let count = |kind: &str| built.iter().filter(|item| item["type"] == kind).count();
            let commands = steps.iter().filter(|step| step[0] == 1).count();
            prop_assert_eq!([count("shell_call"), count("shell_call_output")], [commands; 2]);
        }
    }
}
