//! Reads request bodies, with refusals that name the field at fault.

use std::fmt;
use std::marker::PhantomData;

use axum::body::Bytes;
use axum::extract::{FromRequest, Multipart, Request};
use hive_facade::tools::ToolCall;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{DeserializeOwned, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::failure::{Answer, Failure};

/// More than a skill may have files.
const MAX_PARTS: usize = 20_000;

/// A body of JSON.
pub(super) struct Body<T>(pub(super) T);

impl<T: DeserializeOwned + Send + 'static, S: Sync + Send> FromRequest<S> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Answer<Self> {
        let bytes = Bytes::from_request(request, state).await;
        let bytes = bytes.map_err(|fault| Failure::new(fault.status(), fault.body_text()))?;
        hive_io::blocking(move || read(&mut serde_json::Deserializer::from_slice(&bytes), ""))
            .await
            .map(Self)
    }
}

/// `place` is where the value is in the request.
pub(super) fn read<'de, T: Deserialize<'de>>(
    from: impl Deserializer<'de>,
    place: &str,
) -> Answer<T> {
    serde_path_to_error::deserialize(from).map_err(|fault| {
        let field = format!("{place}.{}", fault.path());
        let field = hive_facade::text::shorten(field.trim_matches(['.', '?']), 200).into_owned();
        let cause = hive_facade::text::shorten(&fault.inner().to_string(), 500).into_owned();
        if field.is_empty() {
            Failure::invalid(cause)
        } else {
            Failure::invalid(format!("{field}: {cause}")).param(&field)
        }
    })
}

/// Unlike an untagged enum, it says what is wrong with an entry.
#[derive(Clone)]
pub(super) enum TextOr<T> {
    Text(String),
    List(Vec<T>),
}

impl<T> TextOr<T> {
    pub(super) fn into_list(self, from_text: impl FnOnce(String) -> T) -> Vec<T> {
        match self {
            Self::Text(text) => vec![from_text(text)],
            Self::List(list) => list,
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for TextOr<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = TextOr<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("text, or a list")
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(TextOr::Text(text.into()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list)).map(TextOr::List)
            }
        }

        from.deserialize_any(Either(PhantomData))
    }
}

/// OpenAI has a call's arguments as the text of their JSON.
pub(super) fn call(id: String, name: String, arguments: Option<&str>) -> ToolCall {
    let text = arguments.filter(|text| !text.is_empty()).unwrap_or("{}");
    ToolCall::new(id, name, serde_json::from_str(text).unwrap_or_else(|_| text.into()))
}

pub(super) fn arguments(call: &ToolCall) -> String {
    call.arguments.as_str().map_or_else(|| call.arguments.to_string(), str::to_owned)
}

/// Whether a field that Hive does not know asks for anything.
pub(super) fn is_set(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::Array(list) => !list.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        value => *value != 0,
    }
}

/// A body of `multipart/form-data`.
#[derive(Default)]
pub(super) struct Form {
    fields: Vec<(String, String)>,
    /// Each with its path.
    pub(super) files: Vec<(String, Bytes)>,
}

impl Form {
    pub(super) fn take(&mut self, name: &str) -> Option<String> {
        let position = self.fields.iter().position(|(field, _)| field == name)?;
        Some(self.fields.remove(position).1)
    }

    /// Refuses a field that has not been taken.
    pub(super) fn finish(&self) -> Answer<()> {
        self.fields.first().map_or(Ok(()), |(name, _)| Err(Failure::unsupported(name)))
    }

    pub(super) fn only_file(&mut self) -> Answer<(String, Bytes)> {
        let file = self.files.pop().filter(|_| self.files.is_empty());
        let (path, bytes) =
            file.ok_or_else(|| Failure::invalid("send one `file`, with its name").param("file"))?;
        Ok((crate::attachment::base_name(&path)?, bytes))
    }
}

impl<S: Sync + Send> FromRequest<S> for Form {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Answer<Self> {
        let parts = Multipart::from_request(request, state).await;
        let mut parts =
            parts.map_err(|_| Failure::invalid("the body must be multipart/form-data"))?;
        let broken = |_| Failure::invalid("the body is not valid multipart/form-data");
        let mut form = Self::default();
        while let Some(part) = parts.next_field().await.map_err(broken)? {
            if form.files.len() + form.fields.len() == MAX_PARTS {
                return Err(Failure::invalid(format!("the body has more than {MAX_PARTS} parts")));
            }
            let name = part.name().unwrap_or_default().to_owned();
            match part.file_name().map(str::to_owned) {
                Some(path) => form.files.push((path, part.bytes().await.map_err(broken)?)),
                None => form.fields.push((name, part.text().await.map_err(broken)?)),
            }
        }
        Ok(form)
    }
}
