//! An embedder's vectors, cached by their texts' content.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_core::{Embedder, Error, ErrorKind, Event, Events, Result};
use hive_io::blocking;
use hive_route::Vector;
use moka::future::Cache;
use tokio::sync::Mutex;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::store;

/// Within Gemini's limit of 100 texts a request, the lowest among the providers. Each batch is
/// saved as it comes, so an interrupted start loses little.
const BATCH: usize = 96;
const CACHED_QUERIES: u64 = 256;

pub(crate) struct Vectors {
    embedder: Arc<dyn Embedder>,
    folder: Option<PathBuf>,
    /// Those of the last call to [`Vectors::of_skills`].
    current: Mutex<HashMap<u128, Vector>>,
    /// Users' words never reach the disk.
    queries: Cache<u128, Vector>,
}

impl Vectors {
    pub(crate) fn new(embedder: Arc<dyn Embedder>, cache: Option<&Path>) -> Self {
        let name = format!("{:016x}", xxh3_64(embedder.id().as_bytes()));
        let folder = cache.map(|cache| cache.join("vectors").join(name));
        Self { embedder, folder, current: Mutex::default(), queries: Cache::new(CACHED_QUERIES) }
    }

    /// The same model and caches, for other skills.
    pub(crate) fn for_workspace(&self) -> Self {
        let (embedder, folder, queries) =
            (Arc::clone(&self.embedder), self.folder.clone(), self.queries.clone());
        Self { embedder, folder, current: Mutex::default(), queries }
    }

    pub(crate) async fn of_query(&self, text: String) -> Result<Vector> {
        let key = key(&text);
        let embed = async { Ok(self.embed(&[text]).await?.remove(0)) };
        self.queries.try_get_with(key, embed).await.map_err(Arc::unwrap_or_clone)
    }

    /// One vector for each text. Only a text that this model has never seen is sent to it.
    pub(crate) async fn of_skills(&self, texts: &[String], events: &Events) -> Result<Vec<Vector>> {
        let mut known = self.current.lock().await;
        let keys: Vec<u128> = texts.iter().map(|text| key(text)).collect();
        let mut missing: HashMap<u128, &String> =
            keys.iter().copied().zip(texts).filter(|(key, _)| !known.contains_key(key)).collect();
        if let Some(folder) = self.folder.clone().filter(|_| !missing.is_empty()) {
            let wanted = missing.keys().copied().collect();
            known.extend(blocking(move || load(&folder, &wanted)).await);
            missing.retain(|key, _| !known.contains_key(key));
        }

        // A batch costs as much as if every text were its longest.
        let mut missing: Vec<String> = missing.into_values().cloned().collect();
        missing.sort_unstable_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        let total = missing.iter().map(|text| text.len() as u64).sum();
        let mut done = 0;
        for batch in missing.chunks(BATCH) {
            events.emit(progress(done, total));
            let vectors: Vec<_> =
                batch.iter().map(|it| key(it)).zip(self.embed(batch).await?).collect();
            let mut all =
                vectors.iter().map(|it| &it.1).chain(known.values().next()).map(Vector::dimensions);
            if all.next().is_some_and(|first| all.any(|it| it != first)) {
                return Err(self.mismatch());
            }
            if let Some(folder) = &self.folder {
                let path = folder.join(format!("{:032x}", key(&batch.concat())));
                let mut saved = vectors.clone();
                saved.retain(|(_, vector)| !vector.is_zero());
                blocking(move || store::save(&path, &saved, &[])).await;
            }
            known.extend(vectors);
            done += batch.iter().map(|text| text.len() as u64).sum::<u64>();
        }
        if total > 0 {
            events.emit(progress(total, total));
        }

        let vectors: Vec<Vector> = keys.iter().filter_map(|key| known.get(key).cloned()).collect();
        *known = keys.into_iter().zip(vectors.iter().cloned()).collect();
        Ok(vectors)
    }

    /// The error for vectors that cannot be compared, as when a server swaps a name's model.
    pub(crate) fn mismatch(&self) -> Error {
        let error = Error::new(ErrorKind::Model, "the embedding model's vectors differ in length");
        let Some(folder) = &self.folder else { return error };
        error.with_hint(format!("if the model has changed, remove {}", folder.display()))
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vector>> {
        let vectors = self.embedder.embed(texts).await?;
        let vectors: Option<Vec<_>> = vectors.iter().map(|it| Vector::new(it)).collect();
        vectors.filter(|it| it.len() == texts.len()).ok_or_else(|| {
            Error::new(
                ErrorKind::Model,
                "the embedding model did not give one usable vector for each text",
            )
        })
    }
}

fn key(text: &str) -> u128 {
    xxh3_128(text.as_bytes())
}

fn progress(done: u64, total: u64) -> Event {
    Event::Progress { step: "embedding the skills".into(), done, total }
}

/// The wanted vectors. Batches that have held none for long are removed.
fn load(folder: &Path, wanted: &HashSet<u128>) -> Vec<(u128, Vector)> {
    let mut found = Vec::new();
    for file in fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()) {
        let mut batch: Vec<_> = store::load(&file, |batch, _| Some(batch)).unwrap_or_default();
        batch.retain(|(key, _)| wanted.contains(key));
        if !batch.is_empty() {
            store::touch(&file);
        }
        found.extend(batch);
    }
    store::prune(folder, store::UNUSED_LIFE);
    found
}
