#[cfg(feature = "tokenizer")]
mod o200k;

use hive_core::{Media, Message, Prompt};

/// What providers add around a message or a tool definition.
pub(crate) const FRAME_TOKENS: usize = 4;

/// The number of tokens in `text`, in OpenAI's `o200k_base` vocabulary.
#[cfg(feature = "tokenizer")]
pub fn count_tokens(text: &str) -> usize {
    o200k::count(text)
}

/// About the number of tokens in `text`: one for each word, and more for long ones, signs and Chinese.
#[cfg(not(feature = "tokenizer"))]
pub fn count_tokens(text: &str) -> usize {
    let (mut tenths, mut letters) = (0, 0);
    for character in text.chars() {
        letters = if character.is_ascii_alphabetic() { letters + 1 } else { 0 };
        tenths += match (letters, character) {
            (1, _) => 10,
            (2..=7, _) | (_, ' ') => 0,
            (8.., _) => 1,
            _ => 7,
        };
    }
    usize::div_ceil(tenths, 10)
}

/// A number of tokens that texts are fitted into, one after another.
#[derive(Debug, Clone)]
pub struct TokenBudget {
    left: usize,
    /// A token is at least a byte, so short texts need no counting.
    uncounted: String,
}

impl TokenBudget {
    /// A budget of which nothing is spent.
    pub fn new(tokens: usize) -> Self {
        Self { left: tokens, uncounted: String::new() }
    }

    /// Whether [`Self::take`] would have no tokens to count for this text, which is slow.
    pub fn surely_fits(&self, text: &str) -> bool {
        self.uncounted.len() + text.len() <= self.left
    }

    /// Spends the tokens of `text`, if there are that many left.
    pub fn take(&mut self, text: &str) -> bool {
        if self.surely_fits(text) {
            self.uncounted.push_str(text);
            return true;
        }
        self.left = self.left.saturating_sub(count_tokens(&std::mem::take(&mut self.uncounted)));
        self.left.checked_sub(count_tokens(text)).inspect(|left| self.left = *left).is_some()
    }
}

/// The size of a prompt and its media, with each tool counted as the JSON of its definition.
pub fn prompt_tokens(prompt: &Prompt) -> usize {
    let texts = prompt.messages.iter().map(Message::text).chain([prompt.system.as_str()]);
    let tools = prompt.tools.iter().map(|tool| {
        format!(
            r#"{{"type":"function","function":{{"name":"{}","description":"{}","parameters":{}}}}}"#,
            tool.name, tool.description, tool.parameters
        )
    });
    let counts = texts.map(count_tokens).chain(tools.map(|tool| count_tokens(&tool)));
    let media = prompt.messages.iter().flat_map(Message::media).map(Media::tokens);
    counts.chain(media).map(|count| count + FRAME_TOKENS).sum()
}
