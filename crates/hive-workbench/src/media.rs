//! Images and PDFs on their way to a model.

mod image;
mod pdf;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use hive_core::text::read_at_most;
use hive_core::{Events, Media, Message, ToolReply};
use hive_io::blocking;
use hive_route::prompt::media::{note, warning};
use tokio::sync::Semaphore;

/// The most that one message shows. Bedrock takes no more, and each costs time to decode.
const MAX_SHOWN: usize = 20;

/// A decoded image can take 400 MiB, so few are decoded at once, however many runs there are.
static DECODERS: Semaphore = Semaphore::const_new(2);

/// A file that every provider takes, and what it is in words.
struct Checked {
    media: Media,
    description: String,
}

/// The message that shows the images and PDFs among the user's files, if there are any.
///
/// One that cannot be shown does not end the run, since a script may yet work with it.
pub(crate) async fn attach(files: &[PathBuf], events: &Events) -> Option<Message> {
    let mut text = String::new();
    let mut shown = Vec::new();
    for file in files {
        let path = file.clone();
        let Some(bytes) = blocking(move || read_if_media(&path)).await else { continue };
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let added = match bytes {
            Ok(bytes) => add(Media::new(&*name, bytes), &mut text, &mut shown).await,
            Err(cause) => {
                note(&mut text, &name, &format!("is not shown: {cause}"));
                Err(cause.to_string())
            }
        };
        if let Err(why) = added {
            events.warn(warning(&name, &why));
        }
    }
    (!text.is_empty()).then_some(Message::Attachments(text, shown))
}

fn read_if_media(path: &Path) -> Option<std::io::Result<Vec<u8>>> {
    // Opening a pipe would wait for ever.
    let mut file = path.is_file().then(|| File::open(path))?.ok()?;
    let mut start = Vec::new();
    file.by_ref().take(16).read_to_end(&mut start).ok()?;
    Media::is_meant(path, &start).then(|| read_at_most(start.chain(file), Media::MAX_BYTES))
}

/// Checks a reply's media. A reply that had nothing else, and of which none can be shown, has failed.
pub(crate) async fn check_reply(mut reply: ToolReply) -> ToolReply {
    let given = std::mem::take(&mut reply.media);
    let is_only_media = reply.text.is_empty() && !given.is_empty();
    for media in given {
        add(media, &mut reply.text, &mut reply.media).await.ok();
    }
    if is_only_media && reply.media.is_empty() {
        return ToolReply::failure(format!("Error: {}", reply.text));
    }
    reply
}

/// Adds a file to those that a message shows, and a line about it to the message's text.
async fn add(media: Media, text: &mut String, shown: &mut Vec<Media>) -> Result<(), String> {
    let name = media.name().to_owned();
    let checked = if shown.len() < MAX_SHOWN {
        check(media).await
    } else {
        Err(format!("one message shows at most {MAX_SHOWN} files"))
    };
    match checked {
        Ok(Checked { media, description }) => {
            note(text, &name, &format!("is {description}"));
            shown.push(media);
            Ok(())
        }
        Err(why) => {
            note(text, &name, &format!("is not shown: {why}"));
            Err(why)
        }
    }
}

async fn check(media: Media) -> Result<Checked, String> {
    let permit = DECODERS.acquire().await;
    blocking(move || {
        // Held by the thread, which goes on if the run is cancelled.
        let _permit = permit;
        if media.bytes().len() > Media::MAX_BYTES {
            Err(format!("it is larger than {} MiB", Media::MAX_BYTES >> 20))
        } else if pdf::is_pdf(&media) {
            pdf::check(media)
        } else {
            image::check(media)
        }
    })
    .await
}
