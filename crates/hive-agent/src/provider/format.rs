//! The APIs' wire formats. Each writes a request, and reads an answer or one event of a stream.

mod anthropic;
mod bedrock;
mod chat;
mod gemini;
mod ollama;
mod responses;
mod sampling;

use hive_core::Media;
use serde_json::{Value, json};
use url::Url;

use super::answer::Fields;
use super::{Answer, Failure, Outgoing};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    /// OpenAI's Chat Completions, which most other providers copy.
    Chat,
    Responses,
    Anthropic,
    Gemini,
    /// Bedrock's Converse.
    Bedrock,
    Ollama,
}

impl Format {
    /// It is stored in histories.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Chat | Self::Ollama => "chat",
            Self::Responses => "responses",
            Self::Anthropic => "messages",
            Self::Gemini => "generate-content",
            Self::Bedrock => "converse",
        }
    }

    pub(super) fn url(self, request: &Outgoing) -> Url {
        let endpoint = &request.provider.endpoint;
        match self {
            Self::Chat => below(endpoint, &["chat", "completions"]),
            Self::Responses => responses::url(request),
            Self::Anthropic => below(endpoint, &["messages"]),
            Self::Gemini => gemini::url(request),
            Self::Bedrock => bedrock::url(request),
            Self::Ollama => below(endpoint, &["api", "chat"]),
        }
    }

    pub(super) fn body(self, request: &Outgoing) -> Value {
        let mut body = match self {
            Self::Chat => chat::body(request),
            Self::Responses => responses::body(request),
            Self::Anthropic => anthropic::body(request),
            Self::Gemini => gemini::body(request),
            Self::Bedrock => bedrock::body(request),
            Self::Ollama => ollama::body(request),
        };
        self.add_sampling(request, &mut body);
        self.add_tool_choice(request, &mut body);
        body
    }

    pub(super) fn read(self, document: &Value, answer: &mut Answer) -> Result<(), Failure> {
        match self {
            Self::Chat => chat::read(document, answer),
            Self::Responses => responses::read(document, answer),
            Self::Anthropic => anthropic::read(document, answer),
            Self::Gemini => gemini::read(document, answer)?,
            Self::Bedrock => bedrock::read(document, answer),
            Self::Ollama => ollama::read(document, answer),
        }
        Ok(())
    }
}

/// The endpoint with these segments added, each escaped.
pub(super) fn below(endpoint: &Url, segments: &[&str]) -> Url {
    let mut url = endpoint.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// The object without its fields that are null or an empty list or object, which providers refuse.
fn without_empty(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields
            .retain(|_, value| *value != Value::Null && *value != json!([]) && *value != json!({}));
    }
    object
}

fn with_fields(mut object: Value, more: &Fields) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.extend(more.clone());
    }
    object
}

fn data_url(media: &Media) -> String {
    format!("data:{};base64,{}", media.media_type(), media.base64())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The keys and values that the formats look for, so that the documents get past their first checks.
    const WORDS: &str = "choices|delta|message|content|tool_calls|function|arguments|index|id|text|type\
        |reasoning_details|reasoning_content|output|item|response|content_block|candidates|parts|functionCall\
        |contentBlockDelta|reasoningContent|redactedContent|toolUse|usage|thinking|signature|tool_use";

    fn document() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            WORDS.prop_map(Value::from),
            any::<u64>().prop_map(Value::from),
            Just(json!(0))
        ];
        leaf.prop_recursive(6, 200, 12, |inner| {
            prop_oneof![
                1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                3 => prop::collection::vec((WORDS, inner), 0..12).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn no_document_takes_back_text_that_was_streamed(documents in prop::collection::vec(document(), 1..4)) {
            use Format::{Anthropic, Bedrock, Chat, Gemini, Ollama, Responses};
            for format in [Chat, Responses, Anthropic, Gemini, Bedrock, Ollama] {
                let mut answer = Answer::default();
                for document in &documents {
                    let before = answer.text().to_owned();
                    format.read(document, &mut answer).ok();
                    prop_assert!(answer.text().starts_with(&before));
                }
            }
        }
    }
}
