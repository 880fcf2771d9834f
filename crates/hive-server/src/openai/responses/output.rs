//! From Hive's events and outcome to a response.

mod items;

use std::time::Duration;

use hive_facade::{Ending, Event, Outcome};
use serde_json::{Value, json};

use self::items::Items;
use super::request::ResponseRequest;
use super::tools::Tools;
use super::{PREFIX, StoredResponse};
use crate::attachment::Inputs;
use crate::containers::Container;
use crate::conversation::{Part, Recorder};
use crate::database::{Object, Task};
use crate::failure::Failure;
use crate::openai::container_files;
use crate::openai::delivery::{Writer, failure_of, text_of};
use crate::openai::options::LOCAL_SHELL;

pub(super) struct Output {
    task: Task,
    /// All but the output, which is in `items`.
    document: Value,
    items: Items,
    input: Vec<String>,
    recorder: Option<Recorder>,
    container: Option<Container>,
    retention: Duration,
    has_schema: bool,
    has_local_shell: bool,
    max_calls: usize,
}

impl Output {
    pub(super) fn new(
        asked: &ResponseRequest,
        tools: &Tools,
        task: &Task,
        recorder: Recorder,
        container: Option<Container>,
        retention: Duration,
    ) -> Self {
        let hosted = container.as_ref().filter(|_| tools.container.is_some());
        let environment = hosted.map(
            |container| json!({ "type": "container_reference", "container_id": container.id }),
        );
        let mut document = asked.echo();
        // A container's settings may hold secrets.
        let shown = |tool: &Value| match &environment {
            Some(environment) if tool["type"] == "shell" => {
                json!({ "type": "shell", "environment": environment })
            }
            _ => tool.clone(),
        };
        merge(
            &mut document,
            json!({
                "id": format!("{PREFIX}{}", task.id), "object": "response", "created_at": crate::unix_time(), "completed_at": null,
                "status": "in_progress", "error": null, "incomplete_details": null, "usage": null,
                "tools": asked.tools.iter().flatten().map(shown).collect::<Value>(),
            }),
        );
        Self {
            task: task.clone(),
            document,
            items: Items::new(&task.id, environment),
            input: Vec::new(),
            recorder: Some(recorder),
            container,
            retention,
            has_schema: asked.schema().is_some(),
            has_local_shell: tools.local.is_some(),
            max_calls: if asked.parallel_tool_calls == Some(false) { 1 } else { usize::MAX },
        }
    }

    /// What to store before the response has begun.
    pub(super) fn begin(&mut self, input: Vec<Value>, files: &Inputs) -> Vec<Object> {
        let mut objects = Vec::new();
        if self.document["store"] == true {
            self.input = input
                .into_iter()
                .map(|item| Part(item).store(&self.task.folder, &mut objects))
                .collect();
        }
        if let Some(container) = &mut self.container {
            objects.push(container.touch(self.retention));
            for name in files.paths.iter().filter_map(|path| path.file_name()?.to_str()) {
                objects.push(container_files::given(&container.id, name));
            }
        }
        objects.extend(self.record());
        objects
    }

    fn record(&self) -> Option<Object> {
        let response = || StoredResponse { document: self.document(), input: self.input.clone() };
        (self.document["store"] == true)
            .then(|| Object::new(&self.task.id, &self.task.id, &response()))
    }

    /// Files are fetched from a container, so a response that has made some gets one if it had none.
    fn cite(&mut self, files: &[String], objects: &mut Vec<Object>) -> Vec<Value> {
        if self.container.is_none() && !files.is_empty() {
            self.container = Container::new("auto", &self.task.folder).ok();
            objects
                .extend(self.container.as_mut().map(|container| container.touch(self.retention)));
        }
        let container = self.container.as_ref().map(|container| &container.id);
        let citation = |path: &String| json!({ "type": "container_file_citation", "container_id": container, "file_id": container_files::id_of(path), "filename": path });
        files.iter().map(citation).collect()
    }

    fn conclude(&mut self, task: &Task, outcome: &Outcome, objects: &mut Vec<Object>) {
        let files = self.recorder.as_ref().map(|recorder| recorder.files(task));
        let citations = self.cite(&files.unwrap_or_default(), objects);
        let is_whole = matches!(outcome.ending(), Ending::Answered | Ending::NeedsTools);
        self.items.end_answer(&text_of(outcome, self.has_schema), citations, is_whole);
        for (index, call) in outcome.pending_calls().iter().take(self.max_calls).enumerate() {
            self.items.add_client_call(
                index,
                call,
                self.has_local_shell && call.name == LOCAL_SHELL,
            );
        }
        self.document["status"] = if is_whole { "completed" } else { "incomplete" }.into();
        if !is_whole {
            let reason = if outcome.ending() == Ending::OutOfSteps {
                "max_messages"
            } else {
                "max_output_tokens"
            };
            self.document["incomplete_details"] = json!({ "reason": reason });
        }
    }
}

impl Writer for Output {
    fn open(&mut self) -> Vec<Value> {
        for kind in ["response.created", "response.in_progress"] {
            self.items.emit(kind, json!({ "response": self.document() }));
        }
        self.items.take_events()
    }

    fn hear(&mut self, event: &Event) -> Vec<Value> {
        self.items.hear(event);
        self.items.take_events()
    }

    fn finish(&mut self, task: &Task, outcome: Option<&Outcome>) -> Vec<Object> {
        let mut objects = Vec::new();
        let answer = outcome.filter(|outcome| failure_of(outcome).is_none());
        match (answer, outcome.and_then(failure_of)) {
            (Some(answer), _) => self.conclude(task, answer, &mut objects),
            (None, Some(failure)) => fail(&mut self.document, &json!(failure.error)),
            (None, None) => fail(&mut self.document, task.error.as_ref().unwrap_or(&Value::Null)),
        }
        self.items.break_off();
        let usage = outcome.map(Outcome::usage).unwrap_or_default();
        merge(
            &mut self.document,
            json!({
                "completed_at": crate::unix_time(), "warnings": task.warnings,
                "usage": {
                    "input_tokens": usage.prompt_tokens, "output_tokens": usage.completion_tokens, "total_tokens": usage.total_tokens,
                    "input_tokens_details": { "cached_tokens": usage.cached_tokens, "cache_write_tokens": 0 },
                    "output_tokens_details": { "reasoning_tokens": 0 },
                },
            }),
        );
        if let Some(mut recorder) = self.recorder.take() {
            recorder.has_container = self.container.is_some();
            objects.extend(match answer {
                Some(answer) => recorder.save_findable(
                    task,
                    answer,
                    self.items.text(),
                    self.max_calls,
                    self.retention,
                ),
                None => recorder.save(task, outcome, 0),
            });
        }
        objects.extend(self.record());
        objects
    }

    fn close(&mut self, failure: Option<&Failure>) -> Vec<Value> {
        let mut kind = format!("response.{}", self.document["status"].as_str().unwrap_or_default());
        if let Some(Failure { error, .. }) = failure {
            let error = json!(error);
            fail(&mut self.document, &error);
            self.items.emit("error", json!({ "code": error["code"], "message": error["message"], "param": error["param"], "error": error }));
            kind = "response.failed".into();
        }
        self.items.emit(&kind, json!({ "response": self.document() }));
        self.items.take_events()
    }

    fn document(&self) -> Value {
        let mut document = self.document.clone();
        document["output"] = self.items.all().into();
        document
    }
}

/// `reason` is that of a [`Failure`].
pub(super) fn fail(response: &mut Value, reason: &Value) {
    if reason["code"] == "cancelled" {
        response["status"] = "cancelled".into();
    } else {
        // Clients check the code against a short list, so the true one goes in `type`.
        let error =
            json!({ "code": "server_error", "type": reason["code"], "message": reason["message"] });
        merge(response, json!({ "status": "failed", "error": error }));
    }
}

fn merge(object: &mut Value, more: Value) {
    if let (Value::Object(fields), Value::Object(more)) = (object, more) {
        fields.extend(more);
    }
}
