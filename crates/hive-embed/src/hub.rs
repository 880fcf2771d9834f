//! Models from the Hugging Face hub, in the cache that its other clients use too.

use std::path::PathBuf;
use std::sync::Arc;

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFError};
use hive_core::{Error, ErrorKind, Event, Events, Result};

use crate::bert::{CONFIG, MODULES, POOLING, SENTENCE_CONFIG, TOKENIZER, WEIGHTS};

/// The folder of a model. One that is cached needs no network, and never changes under its user.
pub(crate) async fn fetch(id: &str, events: &Events) -> Result<PathBuf> {
    let (owner, name) = id.split_once('/').unwrap_or(("sentence-transformers", id));
    let is_name = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    if !is_name(owner) || !is_name(name) {
        return Err(unusable(id, "it is neither a folder nor a name on the Hugging Face hub"));
    }
    let refuse = |cause| failure(&format!("{owner}/{name}"), &cause);
    let repository = HFClient::new().map_err(refuse)?.model(owner, name);
    let progress =
        Arc::new(Progress { step: format!("downloading {owner}/{name}"), events: events.clone() });
    let gather = async |is_offline: bool| {
        let file = |name| repository.download_file().filename(name).local_files_only(is_offline);
        for small in [CONFIG, TOKENIZER, POOLING, SENTENCE_CONFIG, MODULES] {
            match file(small).send().await {
                // The cache remembers this answer too.
                Err(HFError::EntryNotFound { .. }) if ![CONFIG, TOKENIZER].contains(&small) => {}
                other => drop(other?),
            }
        }
        let weights = file(WEIGHTS).progress(Arc::clone(&progress)).send().await?;
        Ok(weights.with_file_name(""))
    };
    match gather(true).await {
        Ok(cached) => Ok(cached),
        Err(_) => gather(false).await.map_err(refuse),
    }
}

struct Progress {
    step: String,
    events: Events,
}

impl ProgressHandler for Progress {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(download) = event else { return };
        let report = |done, total| {
            self.events.emit(Event::Progress { step: self.step.clone(), done, total });
        };
        match download {
            DownloadEvent::Start { total_bytes, .. } => report(0, *total_bytes),
            DownloadEvent::Progress { files } => {
                for file in files {
                    report(file.bytes_completed, file.total_bytes);
                }
            }
            DownloadEvent::AggregateProgress { bytes_completed, total_bytes, .. } => {
                report(*bytes_completed, *total_bytes);
            }
            DownloadEvent::Complete => {}
        }
    }
}

fn failure(id: &str, cause: &HFError) -> Error {
    match cause {
        // The hub answers 401 for a repository that does not exist, so as not to reveal private ones.
        HFError::RepoNotFound { .. } | HFError::AuthRequired { .. } | HFError::Forbidden { .. } => {
            unusable(id, "the Hugging Face hub has no such model, or it needs HF_TOKEN")
        }
        HFError::EntryNotFound { path, .. } => {
            unusable(id, &format!("the Hugging Face hub has no {path} for it"))
        }
        _ => Error::new(
            ErrorKind::Unavailable,
            format!("cannot download the embedding model `{id}`: {cause}"),
        )
        .with_hint("check the network and HF_ENDPOINT, or name a folder that holds the model"),
    }
}

fn unusable(id: &str, cause: &str) -> Error {
    Error::new(ErrorKind::Config, format!("cannot use the embedding model `{id}`: {cause}"))
        .with_hint("name one such as sentence-transformers/all-MiniLM-L6-v2, or a folder")
}
