//! The settings for sampling, and the choice of tool, under each API's names.

use hive_core::ToolChoice;
use serde_json::{Value, json};

use super::Format;
use crate::provider::{Outgoing, Vendor};

const SETTINGS: [&str; 5] = ["top_p", "frequency_penalty", "presence_penalty", "seed", "stop"];

impl Format {
    /// The object that holds them, or none for the body itself, and their names there. An API
    /// that lacks one has no name for it.
    fn sampling_names(self, vendor: Vendor) -> (Option<&'static str>, [&'static str; 5]) {
        match self {
            Self::Chat if vendor == Vendor::Mistral => {
                (None, ["top_p", "frequency_penalty", "presence_penalty", "random_seed", "stop"])
            }
            Self::Chat => (None, SETTINGS),
            Self::Ollama => (Some("options"), SETTINGS),
            Self::Responses => (None, ["top_p", "", "", "", ""]),
            Self::Anthropic => (None, ["top_p", "", "", "", "stop_sequences"]),
            Self::Bedrock => (Some("inferenceConfig"), ["topP", "", "", "", "stopSequences"]),
            Self::Gemini => (
                Some("generationConfig"),
                ["topP", "frequencyPenalty", "presencePenalty", "seed", "stopSequences"],
            ),
        }
    }

    pub(super) fn add_sampling(self, request: &Outgoing, body: &mut Value) {
        let (place, names) = self.sampling_names(request.provider.vendor);
        for (name, value) in names.into_iter().zip(values(request)) {
            match place {
                _ if name.is_empty() || value.is_null() => {}
                Some(place) => body[place][name] = value,
                None => body[name] = value,
            }
        }
    }

    /// A warning for each setting that is asked for, and that this API lacks.
    pub(in crate::provider) fn lacking(self, request: &Outgoing) -> Vec<String> {
        let (_, names) = self.sampling_names(request.provider.vendor);
        let asked = SETTINGS.into_iter().zip(names).zip(values(request));
        let lacking = asked.filter(|((_, name), value)| name.is_empty() && !value.is_null());
        lacking
            .map(|((setting, _), _)| {
                format!("`{setting}` has no effect, since this model's API lacks it")
            })
            .collect()
    }

    /// Ollama has no such setting. There, as after a refusal, the loop tells the model in words.
    pub(super) fn add_tool_choice(self, request: &Outgoing, body: &mut Value) {
        if let Some(schema) =
            request.prompt.answer_schema.as_ref().filter(|_| request.attempt.forces_tool)
        {
            self.add_schema(schema, body);
        }
        let name = match &request.prompt.tool_choice {
            _ if !request.attempt.forces_tool || request.tools.is_empty() => return,
            ToolChoice::Named(name) => Some(name),
            ToolChoice::Required => None,
            ToolChoice::None => return self.forbid_tools(body),
            _ => return,
        };
        match (self, name) {
            (Self::Chat | Self::Responses, None) => body["tool_choice"] = "required".into(),
            (Self::Chat, Some(name)) => {
                body["tool_choice"] = json!({ "type": "function", "function": { "name": name } });
            }
            (Self::Responses, Some(name)) => {
                body["tool_choice"] = json!({ "type": "function", "name": name });
            }
            (Self::Anthropic, None) => body["tool_choice"] = json!({ "type": "any" }),
            (Self::Anthropic, Some(name)) => {
                body["tool_choice"] = json!({ "type": "tool", "name": name });
            }
            (Self::Bedrock, None) => body["toolConfig"]["toolChoice"] = json!({ "any": {} }),
            (Self::Bedrock, Some(name)) => {
                body["toolConfig"]["toolChoice"] = json!({ "tool": { "name": name } });
            }
            (Self::Gemini, name) => {
                let config =
                    json!({ "mode": "ANY", "allowedFunctionNames": name.map(|name| [name]) });
                body["toolConfig"] =
                    json!({ "functionCallingConfig": super::without_empty(config) });
            }
            (Self::Ollama, _) => {}
        }
    }

    /// Small local models need it. The other APIs take only a part of JSON Schema, and their models obey words.
    fn add_schema(self, schema: &Value, body: &mut Value) {
        match self {
            Self::Chat => {
                body["response_format"] = json!({ "type": "json_schema", "json_schema": { "name": "answer", "schema": schema } });
            }
            Self::Ollama => body["format"] = schema.clone(),
            Self::Responses | Self::Anthropic | Self::Bedrock | Self::Gemini => {}
        }
    }

    /// The tools stay in the request, since a history with calls needs them.
    fn forbid_tools(self, body: &mut Value) {
        match self {
            Self::Chat | Self::Responses => body["tool_choice"] = "none".into(),
            Self::Anthropic => body["tool_choice"] = json!({ "type": "none" }),
            Self::Gemini => {
                body["toolConfig"] = json!({ "functionCallingConfig": { "mode": "NONE" } });
            }
            Self::Bedrock | Self::Ollama => {}
        }
    }
}

/// In the order of [`SETTINGS`]. One that changes nothing is not sent, since many models refuse it.
fn values(request: &Outgoing) -> [Value; 5] {
    let (settings, stop) = (request.settings, &request.prompt.stop);
    let penalty = |value: Option<f64>| json!(value.filter(|value| *value != 0.0));
    [
        json!(settings.top_p.filter(|share| *share < 1.0)),
        penalty(settings.frequency_penalty),
        penalty(settings.presence_penalty),
        json!(settings.seed),
        json!(Some(stop).filter(|stop| !stop.is_empty())),
    ]
}
