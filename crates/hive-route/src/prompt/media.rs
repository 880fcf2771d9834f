//! What a prompt says of images and PDFs, and in place of those that a model cannot be shown.

use hive_core::text::shorten;
use hive_core::{Media, Message};
use serde_json::json;

use super::defuse;

/// Takes out each file for which `obstacle` gives a reason, the last first, and says so in the text.
/// Gives a warning for the user about each.
pub fn withhold(
    text: &mut String,
    media: &mut Vec<Media>,
    mut obstacle: impl FnMut(&Media) -> Option<&'static str>,
) -> Vec<String> {
    let mut warnings = Vec::new();
    for at in (0..media.len()).rev() {
        if let Some(why) = obstacle(&media[at]) {
            let file = media.remove(at);
            note(text, file.name(), &format!("is not shown: {why}"));
            warnings.push(warning(file.name(), why));
        }
    }
    warnings
}

/// For a model that cannot see. Gives the warnings about this turn's files, since earlier turns had theirs.
pub fn withhold_all(messages: &mut [Message]) -> Vec<String> {
    let request = messages.iter().rposition(|message| matches!(message, Message::User(_)));
    let mut warnings = Vec::new();
    for (position, message) in messages.iter_mut().enumerate() {
        let Some((text, files)) = message.media_mut() else { continue };
        let withheld = withhold(text, files, |media| Some(cannot_see(media)));
        if position + 1 >= request.unwrap_or(0) {
            warnings.extend(withheld);
        }
    }
    warnings
}

/// Tells the user why a file is not shown.
pub fn warning(name: &str, why: &str) -> String {
    format!("{} is not shown to the model: {why}", shorten(name, 200))
}

/// Why a model without sight is not shown this.
pub fn cannot_see(media: &Media) -> &'static str {
    if media.is_image() {
        "this model cannot see images"
    } else {
        "this model cannot see PDFs, so extract the text with a script"
    }
}

/// Adds a line about a file to a message's text.
pub fn note(text: &mut String, name: &str, said: &str) {
    let separator = if text.is_empty() { "" } else { "\n" };
    text.push_str(&defuse(&format!("{separator}[{} {said}.]", json!(shorten(name, 200)))));
}
