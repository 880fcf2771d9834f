//! A digest of what a client has of a conversation, by which its next request finds the rest.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{HOSTED_CALL, Item};
use crate::attachment::Attachment;

/// Clients trim, join and split the model's texts and rewrite its calls, so only the texts' other
/// characters count, and no call does.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    /// Up to the last item that the client wrote.
    digest: String,
    /// What the model has said since.
    spoken: String,
}

impl Fingerprint {
    pub(super) fn of(items: &[Item]) -> Self {
        let mut fingerprint = Self::default();
        for item in items {
            fingerprint.add(item);
        }
        fingerprint
    }

    pub(super) fn add(&mut self, item: &Item) {
        let entry = match item {
            Item::User(text, files) => {
                json!([text, files.iter().map(Attachment::identity).collect::<Value>()])
            }
            Item::Result { call, reply } if !call.starts_with(HOSTED_CALL) => json!([call, reply]),
            Item::Assistant { text, .. } => return self.spoken.extend(text.split_whitespace()),
            _ => return,
        };
        self.digest = digest(&json!([self.digest, std::mem::take(&mut self.spoken), entry]));
    }

    /// The same messages are another conversation for another owner. The system prompt often has the
    /// time in it, so it counts only where nothing else tells users apart.
    pub(super) fn key(&self, owner: &Owner, system: &[String]) -> String {
        digest(&json!([owner.digest, (!owner.is_named).then_some(system), self]))
    }
}

/// Who is talking.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Owner {
    digest: String,
    /// Whether it is one person, and not whoever has the token.
    pub(super) is_named: bool,
}

impl Owner {
    /// `names` are the request's fields that identify its user.
    pub(crate) fn new(api: &str, token: &str, names: [&Option<String>; 2]) -> Self {
        let is_named = names.into_iter().flatten().any(|name| !name.is_empty());
        Self { digest: digest(&json!([api, token, names])), is_named }
    }
}

pub(super) fn digest(value: &Value) -> String {
    hex::encode(&Sha256::digest(value.to_string())[..16])
}
