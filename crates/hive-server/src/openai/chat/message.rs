//! The messages of a chat request.

use hive_facade::tools::ToolReply;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::attachment::Attachment;
use crate::conversation::Item;
use crate::failure::{Answer, Failure};
use crate::openai::wire::{self, TextOr};

#[derive(Deserialize, ToSchema)]
pub(super) struct ChatMessage {
    #[schema(inline)]
    role: Role,
    /// Text, or a list of parts of the types `text`, `image_url` and `file`.
    #[schema(value_type = Option<serde_json::Value>)]
    content: Option<TextOr<Part>>,
    #[schema(inline)]
    tool_calls: Option<Vec<Call>>,
    tool_call_id: Option<String>,
    /// Who is speaking, of several users.
    name: Option<String>,
}

#[derive(Deserialize, ToSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Role {
    System,
    Developer,
    User,
    Assistant,
    Tool,
}

/// Its `type` only repeats which field it has, and some clients leave it out.
#[derive(Default, Deserialize)]
struct Part {
    #[serde(alias = "refusal")]
    text: Option<String>,
    image_url: Option<Image>,
    file: Option<File>,
}

#[derive(Deserialize)]
struct Image {
    url: String,
}

#[derive(Deserialize)]
struct File {
    #[serde(rename = "file_id")]
    id: Option<String>,
    #[serde(rename = "file_data")]
    data: Option<String>,
    filename: Option<String>,
}

#[derive(Deserialize, ToSchema)]
struct Call {
    id: String,
    #[schema(inline)]
    function: CalledFunction,
}

#[derive(Deserialize, ToSchema)]
struct CalledFunction {
    name: String,
    /// JSON, as text.
    arguments: Option<String>,
}

impl ChatMessage {
    pub(super) fn add_to(self, items: &mut Vec<Item>) -> Answer<()> {
        let (mut texts, mut files) = (Vec::new(), Vec::new());
        let parts = self
            .content
            .map(|content| content.into_list(|text| Part { text: Some(text), ..Part::default() }));
        for part in parts.unwrap_or_default() {
            match part {
                Part { text: Some(text), .. } => texts.push(text),
                Part { image_url: Some(Image { url }), .. } => {
                    files.push(Attachment::inline(None, &url)?);
                }
                Part { file: Some(File { id: Some(id), .. }), .. } => {
                    files.push(Attachment::Stored(id));
                }
                Part { file: Some(File { data: Some(data), filename, .. }), .. } => {
                    files.push(Attachment::inline(filename.as_deref(), &data)?);
                }
                _ => {
                    return Err(Failure::invalid(
                        "a part of a message must be text, an image or a file",
                    )
                    .code("unsupported_value"));
                }
            }
        }
        if !files.is_empty() && self.role != Role::User {
            return Err(Failure::invalid("only the user's messages can have images and files"));
        }
        // Few providers have a field for it.
        texts.extend(
            self.name.filter(|_| self.role == Role::User).map(|name| format!("(From {name})")),
        );
        let text = texts.join("\n");
        items.push(match self.role {
            Role::System | Role::Developer => Item::System(text),
            Role::User => Item::User(text, files),
            Role::Assistant => Item::Assistant { id: None, text },
            Role::Tool => Item::Result {
                call: self.tool_call_id.unwrap_or_default(),
                reply: ToolReply::success(text),
            },
        });
        for Call { id, function } in self.tool_calls.into_iter().flatten() {
            items.push(Item::Call(wire::call(id, function.name, function.arguments.as_deref())));
        }
        Ok(())
    }
}
