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

    /// The same messages are another conversation for another owner, or under another system prompt.
    pub(super) fn key(&self, owner: &str, system: &[String]) -> String {
        digest(&json!([owner, system, self]))
    }
}

pub(crate) fn digest(value: &Value) -> String {
    hex::encode(&Sha256::digest(value.to_string())[..16])
}
