//! The rules that several vendors share.

use std::hash::{DefaultHasher, Hash, Hasher};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

/// The vendor's message for a request that it refuses.
pub(super) type Checked<T = ()> = Result<T, String>;

pub(super) fn require(holds: bool, message: &str) -> Checked {
    if holds { Ok(()) } else { Err(message.into()) }
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// `known` has the fields' names, with spaces between them.
pub(super) fn only_fields(object: &Value, known: &str) -> Checked {
    for (name, value) in object.as_object().ok_or(format!("{object} is not an object"))? {
        let is_known = known.split_whitespace().any(|field| field == name);
        require(is_known, &format!("property '{name}' is unsupported"))?;
        require(!value.is_null(), &format!("'{name}' may not be null"))?;
    }
    Ok(())
}

pub(super) fn is_plain(name: &str, most: usize) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    (1..=most).contains(&name.len()) && name.bytes().all(is_allowed)
}

/// Each tool's name and schema.
pub(super) fn check_tools<'a>(tools: impl Iterator<Item = (&'a Value, &'a Value)>) -> Checked {
    let mut names = Vec::new();
    for (name, schema) in tools {
        require(
            is_plain(text(name), 64) && !names.contains(&name),
            "a tool's name is invalid or not unique",
        )?;
        names.push(name);
        require(schema["type"] == "object", "a schema must have type 'object'")?;
        let is_flat = ["oneOf", "allOf", "anyOf"].iter().all(|key| schema[key].is_null());
        require(is_flat, "a schema does not support oneOf, allOf, or anyOf at the top level")?;
        for property in
            schema["properties"].as_object().ok_or("object schema missing properties")?.values()
        {
            require(
                property["type"] != "array" || !property["items"].is_null(),
                "array schema missing items",
            )?;
        }
    }
    Ok(())
}

/// The calls that wait for their results, and those that have been made.
#[derive(Default)]
pub(super) struct Calls {
    open: Vec<String>,
    seen: Vec<String>,
}

impl Calls {
    pub(super) fn call(&mut self, id: &Value, is_valid: impl Fn(&str) -> bool) -> Checked {
        let id = text(id).to_owned();
        require(
            is_valid(&id) && !self.seen.contains(&id),
            &format!("the id {id} is invalid or not unique"),
        )?;
        self.seen.push(id.clone());
        self.open.push(id);
        Ok(())
    }

    pub(super) fn result(&mut self, id: &Value) -> Checked {
        let position = self.open.iter().position(|open| id == open);
        self.open.remove(position.ok_or(format!("the result {id} answers no call"))?);
        Ok(())
    }

    pub(super) fn all_answered(&self) -> Checked {
        require(self.open.is_empty(), "each call must be followed by its result")
    }
}

/// An image's width and height. The limits are the lowest that any vendor has.
pub(super) fn image(media_type: &str, data: &str) -> Checked<(u32, u32)> {
    require(data.len() <= 4_000_000, "the image exceeds the maximum size")?;
    let bytes = BASE64_STANDARD.decode(data).map_err(|_| "illegal base64 data")?;
    let reader =
        image::ImageReader::new(std::io::Cursor::new(bytes)).with_guessed_format().unwrap();
    let found = reader.format().map(|format| format.to_mime_type());
    require(
        media_type.is_empty() || found == Some(media_type),
        "the image does not match its media type",
    )?;
    let (width, height) = reader.into_dimensions().map_err(|_| "could not process the image")?;
    require(width.max(height) <= 2000, "an image's dimensions exceed 2000 pixels")?;
    Ok((width, height))
}

pub(super) fn image_url(url: &Value) -> Checked<(u32, u32)> {
    let parts = text(url).strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    parts.map_or(Err("invalid image URL".into()), |(media_type, data)| image(media_type, data))
}

pub(super) fn pdf(data: &Value) -> Checked {
    let data = text(data).trim_start_matches("data:application/pdf;base64,");
    require(
        BASE64_STANDARD.decode(data).is_ok_and(|it| it.starts_with(b"%PDF-")),
        "the PDF is not valid",
    )
}

/// Claude's check of thinking: a block is bound to all that came before it, and blocks may be left
/// out only from the start.
#[derive(Default)]
pub(super) struct Binding {
    prefix: DefaultHasher,
    last_block: Option<String>,
}

impl Binding {
    pub(super) fn pass(&mut self, sent: &Value) {
        sent.to_string().hash(&mut self.prefix);
    }

    pub(super) fn sign(&self) -> String {
        format!("{:x}.{}", self.prefix.finish(), self.last_block.as_deref().unwrap_or_default())
    }

    pub(super) fn check(&mut self, signature: &Value) -> Checked {
        let (prefix, before) = text(signature).split_once('.').unwrap_or_default();
        let is_valid = prefix == format!("{:x}", self.prefix.finish())
            && self.last_block.as_ref().is_none_or(|last| last == before);
        self.last_block = Some(prefix.into());
        require(
            is_valid,
            "Invalid `signature` in `thinking` block. The block is bound to a different conversation",
        )
    }
}
