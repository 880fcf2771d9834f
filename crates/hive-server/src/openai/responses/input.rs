//! The items of a request's `input`.

use std::collections::HashMap;

use axum::http::StatusCode;
use hive_facade::models::Media;
use hive_facade::tools::{ToolCall, ToolReply};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{PREFIX, StoredResponse};
use crate::access::Caller;
use crate::attachment::Attachment;
use crate::conversation::{HOSTED_CALL, Item, task_of};
use crate::failure::{Answer, Failure};
use crate::openai::options::{HOSTED_SHELL, LOCAL_SHELL};
use crate::openai::wire::{self, TextOr};

const MAX_REFERRED_BYTES: usize = 32 << 20;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Entry {
    Message {
        id: Option<String>,
        role: Role,
        content: TextOr<Content>,
    },
    FunctionCall {
        call_id: String,
        name: String,
        arguments: Option<String>,
    },
    FunctionCallOutput {
        call_id: String,
        output: TextOr<Content>,
    },
    ShellCall {
        call_id: String,
        action: Action,
    },
    ShellCallOutput {
        call_id: String,
        output: Value,
    },
    /// Another provider's, which no model here could read.
    Reasoning {},
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    System,
    Developer,
    User,
    Assistant,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Content {
    #[serde(rename = "input_text", alias = "output_text", alias = "refusal")]
    Text {
        #[serde(alias = "refusal")]
        text: String,
    },
    #[serde(rename = "input_file", alias = "input_image")]
    File {
        file_id: Option<String>,
        file_data: Option<String>,
        file_url: Option<String>,
        image_url: Option<String>,
        filename: Option<String>,
    },
}

#[derive(Deserialize)]
struct Action {
    commands: Vec<String>,
}

/// Gives each item its type, and replaces a reference by the item of an earlier response that it names.
pub(super) async fn expand(caller: &Caller, input: Option<TextOr<Value>>) -> Answer<Vec<Value>> {
    let as_message = |text: String| json!({ "role": "user", "content": text });
    let mut items = input.map(|input| input.into_list(as_message)).unwrap_or_default();
    let mut outputs = HashMap::new();
    let mut room = MAX_REFERRED_BYTES;
    let mut count = |value: &Value| {
        room = room.checked_sub(value.to_string().len())?;
        Some(())
    };
    for (index, item) in items.iter_mut().enumerate() {
        let place = format!("input[{index}]");
        let Some(fields) = item.as_object_mut() else {
            return Err(Failure::invalid("an item must be an object").param(&place));
        };
        if fields.get("type").is_none_or(Value::is_null) {
            let is_reference = fields.contains_key("id") && !fields.contains_key("role");
            fields.insert(
                "type".into(),
                if is_reference { "item_reference" } else { "message" }.into(),
            );
        }
        if item["type"] != "item_reference" {
            continue;
        }
        let missing = || Failure::missing("item").param(&place);
        let task = item["id"].as_str().and_then(task_of).ok_or_else(missing)?.to_owned();
        if !outputs.contains_key(&task) {
            let (_, mut response) = StoredResponse::find(caller, &format!("{PREFIX}{task}"))
                .await
                .map_err(|failure| failure.param(&place))?;
            count(&response.document["output"]).ok_or_else(too_large)?;
            outputs.insert(task.clone(), response.document["output"].take());
        }
        let mut earlier = outputs[&task].as_array().into_iter().flatten();
        *item = earlier.find(|earlier| earlier["id"] == item["id"]).ok_or_else(missing)?.clone();
        count(item).ok_or_else(too_large)?;
    }
    Ok(items)
}

fn too_large() -> Failure {
    let message = format!(
        "the items that `input` refers to, with their responses, are larger than {} MiB",
        MAX_REFERRED_BYTES >> 20
    );
    Failure::new(StatusCode::PAYLOAD_TOO_LARGE, message).param("input")
}

pub(super) fn items(input: &[Value]) -> Answer<Vec<Item>> {
    let mut items = Vec::new();
    for (index, entry) in input.iter().enumerate() {
        let place = format!("input[{index}]");
        items.extend(
            wire::read::<Entry>(entry, &place)?
                .into_item()
                .map_err(|failure| failure.param(&place))?,
        );
    }
    Ok(items)
}

/// With the fields that a list of input items has, and that a request may leave out.
pub(super) fn as_listed(mut item: Value, task: &str, index: usize) -> Value {
    if !item["id"].is_string() {
        item["id"] = format!("in_{task}{index}").into();
    }
    if item["type"] == "message" && item["content"].is_string() {
        let mut part = json!({ "type": "input_text", "text": item["content"] });
        if item["role"] == "assistant" {
            (part["type"], part["annotations"]) = ("output_text".into(), json!([]));
        }
        item["content"] = json!([part]);
    }
    item["status"] = "completed".into();
    item
}

impl Entry {
    fn into_item(self) -> Answer<Option<Item>> {
        Ok(Some(match self {
            Self::Message { id, role, content } => match (role, divide(content)?) {
                (Role::User, (text, files)) => Item::User(text, files),
                (_, (_, files)) if !files.is_empty() => {
                    return Err(Failure::invalid(
                        "only the user's messages can have images and files",
                    ));
                }
                (Role::Assistant, (text, _)) => Item::Assistant { id, text },
                (Role::System | Role::Developer, (text, _)) => Item::System(text),
            },
            Self::FunctionCall { call_id, name, arguments } => {
                Item::Call(wire::call(call_id, name, arguments.as_deref()))
            }
            Self::FunctionCallOutput { call_id, output } => {
                let (text, files) = divide(output)?;
                let mut reply = ToolReply::success(text);
                for file in files {
                    let Attachment::Inline { name, bytes } = file else {
                        return Err(Failure::invalid(
                            "a function's output takes its files as data, not by id",
                        ));
                    };
                    reply = reply.with_media(Media::new(name, bytes));
                }
                Item::Result { call: call_id, reply }
            }
            Self::ShellCall { call_id, action } if call_id.starts_with(HOSTED_CALL) => {
                Item::Call(ToolCall::new(
                    call_id,
                    HOSTED_SHELL,
                    json!({ "command": action.commands.join("\n") }),
                ))
            }
            Self::ShellCall { call_id, action } => Item::Call(ToolCall::new(
                call_id,
                LOCAL_SHELL,
                json!({ "commands": action.commands }),
            )),
            Self::ShellCallOutput { call_id, output } => {
                Item::Result { call: call_id, reply: ToolReply::success(output.to_string()) }
            }
            Self::Reasoning {} => return Ok(None),
        }))
    }
}

fn divide(content: TextOr<Content>) -> Answer<(String, Vec<Attachment>)> {
    let (mut texts, mut files) = (Vec::new(), Vec::new());
    for part in content.into_list(|text| Content::Text { text }) {
        match part {
            Content::Text { text } => texts.push(text),
            Content::File { file_id: Some(id), .. } => files.push(Attachment::Stored(id)),
            Content::File { file_data, file_url, image_url, filename, .. } => {
                let data = file_data.or(file_url).or(image_url);
                let data = data.ok_or_else(|| {
                    Failure::invalid("an image or a file needs its data, or a `file_id`")
                })?;
                files.push(Attachment::inline(filename.as_deref(), &data)?);
            }
        }
    }
    Ok((texts.join("\n"), files))
}
