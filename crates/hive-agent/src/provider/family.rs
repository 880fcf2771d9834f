//! What a model's name says about it. A name that says nothing is taken for a current model's.

/// A major and a minor version.
type Version = (u32, u32);

/// Parts of the names of models that take no images.
const BLIND: &[&str] = &[
    "codestral",
    "deepseek-chat",
    "deepseek-r1",
    "deepseek-reasoner",
    "deepseek-v3",
    "deepseek-v4-pro",
    "gpt-3.5",
    "gpt-oss",
    "o3-mini",
];

/// The name, in lower case.
#[derive(Debug)]
pub(super) struct Family(String);

impl Family {
    pub(super) fn of(name: &str) -> Self {
        Self(name.to_lowercase())
    }

    pub(super) fn is(&self, family: &str) -> bool {
        self.0.contains(family)
    }

    /// Whether it is of this family, in a version that is known to be older than this one.
    pub(super) fn is_before(&self, family: &str, version: Version) -> bool {
        self.version(family).is_some_and(|own| own < version)
    }

    /// The numbers after the family's name, as in `claude-opus-4-5-20251101` or `gpt-5.6-sol`.
    fn version(&self, family: &str) -> Option<Version> {
        let (_, rest) = self.0.split_once(family)?;
        // A longer number is a date, and one with a letter is a size.
        let number = |word: &str| word.parse::<u32>().ok().filter(|_| word.len() <= 2);
        let mut numbers = rest.split(['-', '.', '@']).map(number).skip_while(Option::is_none);
        Some((numbers.next()??, numbers.next().flatten().unwrap_or(0)))
    }

    fn is_gpt_since(&self, version: Version) -> bool {
        // Azure writes 3.5 as 35.
        self.version("gpt").is_some_and(|own| own >= version && own.0 != 35)
            && self.0.starts_with("gpt-")
    }

    fn is_o_series(&self) -> bool {
        ["o1", "o3", "o4"].contains(&self.0.split('-').next().unwrap_or_default())
    }

    /// Whether it is OpenAI's own, and so not served by some other program in OpenAI's format.
    pub(super) fn is_openai(&self) -> bool {
        self.is_o_series() || self.0.starts_with("gpt-") && !self.is("gpt-oss")
    }

    pub(super) fn is_openai_reasoner(&self) -> bool {
        self.is_o_series() || self.is_gpt_since((5, 0)) && !self.is("-chat")
    }

    /// From GPT-5.4 on, Chat Completions refuses tools together with reasoning.
    pub(super) fn needs_responses(&self) -> bool {
        self.is_gpt_since((5, 4))
            || self.0.starts_with("codex")
            || self.is_openai() && ["-codex", "-pro", "-deep-research"].iter().any(|it| self.is(it))
    }

    pub(super) fn is_blind(&self) -> bool {
        BLIND.iter().any(|name| self.is(name))
    }

    /// Whether its reasoning is valid only after the very prompt that it followed.
    pub(super) fn binds_reasoning(&self) -> bool {
        self.is("claude") && !self.is_before("claude", (5, 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_models_that_need_the_responses_api_get_it() {
        let needs = |name| Family::of(name).needs_responses();
        for name in ["gpt-5.6", "GPT-6-sol", "gpt-5.4-mini", "gpt-5-codex", "o3-pro", "gpt-10"] {
            assert!(needs(name), "{name}");
        }
        for name in ["gpt-4o", "gpt-5-2025-08-07", "gpt-35-turbo", "gpt-oss-20b", "deepseek-v4-pro"]
        {
            assert!(!needs(name), "{name}");
        }
    }

    #[test]
    fn a_date_is_no_part_of_a_version() {
        for (name, version) in [
            ("claude-sonnet-4-20250514", Some((4, 0))),
            ("us.anthropic.claude-haiku-4-5-20251001-v1:0", Some((4, 5))),
            ("anthropic/claude-sonnet-5.5", Some((5, 5))),
            ("claude-3-7-sonnet-latest", Some((3, 7))),
            ("claude-mythos-preview", None),
        ] {
            assert_eq!(Family::of(name).version("claude"), version, "{name}");
        }
    }
}
