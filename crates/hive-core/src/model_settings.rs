use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Result};

/// How a model is to answer. What is not set is left to the provider.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct ModelSettings {
    /// The most tokens in one answer, reasoning included.
    pub max_tokens: Option<u32>,
    /// The temperature for sampling.
    pub temperature: Option<f64>,
    /// The share of the likeliest tokens to sample from.
    pub top_p: Option<f64>,
    /// How much less likely a token is for each time that it has been written.
    pub frequency_penalty: Option<f64>,
    /// How much less likely it is once it has been written.
    pub presence_penalty: Option<f64>,
    /// Makes sampling repeatable, as far as the provider can.
    pub seed: Option<i64>,
    /// How hard the model reasons.
    pub reasoning_effort: Option<Effort>,
    /// The size of the context window, which holds a prompt and its answer.
    pub context_tokens: Option<usize>,
}

impl ModelSettings {
    /// These settings, and the others where these have none.
    #[must_use]
    pub fn or(self, others: Self) -> Self {
        Self {
            max_tokens: self.max_tokens.or(others.max_tokens),
            temperature: self.temperature.or(others.temperature),
            top_p: self.top_p.or(others.top_p),
            frequency_penalty: self.frequency_penalty.or(others.frequency_penalty),
            presence_penalty: self.presence_penalty.or(others.presence_penalty),
            seed: self.seed.or(others.seed),
            reasoning_effort: self.reasoning_effort.or(others.reasoning_effort),
            context_tokens: self.context_tokens.or(others.context_tokens),
        }
    }

    /// Fails for a value that no model takes.
    pub fn check(&self) -> Result<()> {
        let fault = if self.max_tokens == Some(0) {
            "`max_tokens` must be at least 1"
        } else if self.context_tokens.is_some_and(|tokens| tokens < 1000) {
            // Such a number means thousands, and taken as it is it would drop a whole conversation.
            "`context_tokens` must be at least 1000; write 128k as 128000"
        } else if self.temperature.is_some_and(|value| !(0.0..=2.0).contains(&value)) {
            "`temperature` must be from 0 to 2"
        } else if self.top_p.is_some_and(|value| !(0.0..=1.0).contains(&value)) {
            "`top_p` must be from 0 to 1"
        } else if self
            .frequency_penalty
            .iter()
            .chain(&self.presence_penalty)
            .any(|it| it.abs() > 2.0)
        {
            "a penalty must be from -2 to 2"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::InvalidInput, fault))
    }

    /// The most tokens in a prompt that leaves room in the context window for an answer.
    pub fn prompt_tokens(&self) -> Option<usize> {
        const USUAL_ANSWER: usize = 4096;
        let answer = self.max_tokens.map_or(USUAL_ANSWER, |tokens| tokens as usize);
        self.context_tokens.map(|window| window - answer.min(window / 4))
    }
}

/// How hard a model reasons before it answers, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are the providers' own words")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

impl Effort {
    /// The budget that stands for it, for a model that takes a number of tokens.
    pub fn thinking_tokens(self) -> u32 {
        match self {
            Self::None => 0,
            Self::Minimal => 1024,
            Self::Low => 2048,
            Self::Medium => 8192,
            Self::High | Self::XHigh | Self::Max => 24_576,
        }
    }
}

impl FromStr for Effort {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::deserialize(name.to_lowercase().into_deserializer()).map_err(
            |fault: serde::de::value::Error| Error::new(ErrorKind::InvalidInput, fault.to_string()),
        )
    }
}
