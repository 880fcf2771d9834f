//! Ids of tool calls that a vendor takes, whichever model made the calls.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

/// Mistral wants exactly this many letters or digits, and every other vendor takes such an id.
const PORTABLE_LENGTH: usize = 9;

#[derive(Debug, Clone, Copy)]
pub(super) enum Rule {
    Portable,
    /// Letters, digits, `_` and `-`, up to a length.
    Plain(usize),
    /// Some open models parse their own ids, such as `functions.name:0`.
    Any,
}

impl Rule {
    fn allows(self, id: &str) -> bool {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        match self {
            Self::Portable => {
                id.len() == PORTABLE_LENGTH && id.bytes().all(|it| it.is_ascii_alphanumeric())
            }
            Self::Plain(length) => (1..=length).contains(&id.len()) && id.bytes().all(is_plain),
            Self::Any => !id.is_empty(),
        }
    }
}

/// Gives one request's calls their ids. The same conversation always gets the same ones.
pub(super) struct CallIds {
    rule: Rule,
    taken: HashSet<String>,
}

impl CallIds {
    pub(super) fn new(rule: Rule) -> Self {
        Self { rule, taken: HashSet::new() }
    }

    /// The id itself, if it is allowed and no earlier call has it.
    pub(super) fn assign(&mut self, own: &str) -> String {
        let mut id = own.to_owned();
        while !self.rule.allows(&id) || self.taken.contains(&id) {
            id = hex::encode(Sha256::digest(format!("{id} {}", self.taken.len())));
            id.truncate(PORTABLE_LENGTH);
        }
        self.taken.insert(id.clone());
        id
    }
}

/// For a call that came with no id.
pub(super) fn random() -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(PORTABLE_LENGTH).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_ids_become_allowed_and_distinct(own in prop::collection::vec("c0|[a-z.:_é]{0,50}", 0..12)) {
            for rule in [Rule::Portable, Rule::Plain(40), Rule::Any] {
                let mut ids = CallIds::new(rule);
                let given: HashSet<String> = own.iter().map(|id| ids.assign(id)).collect();
                prop_assert_eq!(given.len(), own.len());
                prop_assert!(given.iter().all(|id| rule.allows(id)));
                prop_assert!(own.first().is_none_or(|id| given.contains(id) == rule.allows(id)));
            }
        }
    }
}
