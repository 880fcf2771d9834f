//! Keeps a request's images and PDFs to what its model and its provider take.

use hive_core::Media;
use hive_route::prompt::media;

use super::Vendor;
use super::outgoing::{Attempt, Content, Turn};

/// From this limit on, images are left out in batches. Each time changes the prompt's start.
const MIN_BATCHED_LIMIT: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sight {
    Blind,
    Images,
    ImagesAndDocuments,
}

/// The number of images, and that of documents.
pub(super) fn count_media(turns: &[Turn]) -> (usize, usize) {
    let contents = turns.iter().flat_map(|turn| match turn {
        Turn::User(content) => vec![content],
        Turn::Results(results) => results.iter().map(|result| &result.content).collect(),
        Turn::Assistant { .. } => Vec::new(),
    });
    let all: Vec<&Media> = contents.flat_map(|content| &content.media).collect();
    let images = all.iter().filter(|media| media.is_image()).count();
    (images, all.len() - images)
}

/// Puts a sentence in place of what cannot be sent. Of too many files, the newest stay. Gives the
/// warnings about those since the user's last message.
pub(super) fn limit_media(turns: &mut [Turn], vendor: Vendor, attempt: Attempt) -> Vec<String> {
    let Attempt { sight, max_images, is_media_refused, .. } = attempt;
    let (images, _) = count_media(turns);
    let batch = if max_images >= MIN_BATCHED_LIMIT { max_images / 2 } else { 1 };
    let mut images_left = images - images.saturating_sub(max_images).next_multiple_of(batch);
    let (mut documents_left, max_document_bytes) = vendor.max_documents();
    let mut obstacle = |media: &Media| {
        let left = if media.is_image() { &mut images_left } else { &mut documents_left };
        let is_unseen = sight == Sight::Blind || sight == Sight::Images && !media.is_image();
        if is_unseen && is_media_refused {
            Some("the provider refused it, so this model cannot see it")
        } else if is_unseen {
            Some(media::cannot_see(media))
        } else if !media.is_image() && media.bytes().len() > max_document_bytes {
            Some("it is larger than this provider takes")
        } else if *left == 0 {
            Some("this provider takes no more in one request")
        } else {
            *left -= 1;
            None
        }
    };
    let request = turns.iter().rposition(|turn| matches!(turn, Turn::User(_))).unwrap_or(0);
    let mut warnings = Vec::new();
    for (position, turn) in turns.iter_mut().enumerate().rev() {
        let contents = match turn {
            Turn::User(content) => vec![content],
            Turn::Results(results) => results.iter_mut().map(|it| &mut it.content).collect(),
            Turn::Assistant { .. } => continue,
        };
        for Content { text, media } in contents.into_iter().rev() {
            let withheld = media::withhold(text, media, &mut obstacle);
            if position >= request {
                warnings.extend(withheld);
            }
        }
    }
    warnings
}
