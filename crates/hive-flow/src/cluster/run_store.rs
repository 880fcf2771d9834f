//! Moves a run's outputs and files through the store. Each is known by its digest, and checked.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use hive_core::{Error, ErrorKind, Result};
use hive_io::blocking;
use hive_plan::StepOutput;
use hive_store::Store;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::files::{Blobs, Entry, Layer, Tree, is_contained};
use crate::values::Values;

/// In 2 the machine decides otherwise, so a worker of format 1 must not take part.
const FORMAT: u32 = 2;
const FILES_AT_ONCE: usize = 16;

/// Between one run's part of the store and what this machine holds of the run.
pub(crate) struct RunStore {
    pub(crate) store: Store,
    values: Values,
    blobs: Blobs,
    /// The keys that are known to be in the store.
    sent: Mutex<HashSet<String>>,
    /// Held while fetching, so that whatever is here is here with all that it needs.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: u32,
    content: T,
}

impl RunStore {
    pub(crate) fn new(store: Store, values: Values, blobs: Blobs) -> Arc<Self> {
        Arc::new(Self {
            store,
            values,
            blobs,
            sent: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
        })
    }

    /// A run's part of a store. A worker looks only in its own workspace's.
    pub(crate) fn part(store: &Store, workspace: &str, run: &str) -> Store {
        store
            .under("runs")
            .under(if workspace.is_empty() { "default" } else { workspace })
            .under(run)
    }

    /// Keeps a run's specification or a result, and gives its digest.
    pub(crate) async fn post(&self, content: &(impl Serialize + Sync)) -> Result<String> {
        let text = json!(Envelope { format: FORMAT, content }).to_string();
        let digest = crate::digest(&text);
        self.store.put(&key("letters", &digest)?, text).await.map(|()| digest)
    }

    pub(crate) async fn read<T: DeserializeOwned>(store: &Store, digest: &str) -> Result<T> {
        let key = key("letters", digest)?;
        let bytes = store.get(&key).await?.filter(|it| crate::digest(it) == digest);
        match serde_json::from_slice(&bytes.ok_or_else(|| corrupt(&key))?) {
            Ok(Envelope { format: 1..=FORMAT, content }) => Ok(content),
            _ => {
                Err(Error::new(ErrorKind::Config, "the run's data is from another version of Hive")
                    .with_hint("use one version for the workers and for those who submit"))
            }
        }
    }

    /// Sends what one attempt made. The layers under its own have been sent before.
    pub(crate) async fn send(&self, StepOutput { value, raw, layer }: &StepOutput) -> Result<()> {
        for digest in [value, raw] {
            let (values, owned) = (self.values.clone(), digest.clone());
            let text = blocking(move || values.get(&owned).map(|it| it.to_string()));
            self.send_once(key("values", digest)?, text).await?;
        }
        let Some(digest) = layer else { return Ok(()) };
        let (log, owned) = (self.values.log.clone(), digest.clone());
        let text = async {
            let layer: Layer = blocking(move || log.get(&owned)).await?;
            self.send_files(files(layer.entries())).await.map(|()| json!(layer).to_string())
        };
        self.send_once(key("layers", digest)?, text).await
    }

    pub(crate) async fn send_base(&self, base: &Tree) -> Result<()> {
        self.send_files(files(base.values())).await
    }

    /// Fetches what an attempt made, and all the files under it.
    pub(crate) async fn fetch(&self, StepOutput { value, raw, layer }: &StepOutput) -> Result<()> {
        let _turn = self.turn.lock().await;
        for digest in [value, raw] {
            let Some(value) = self.fetch_missing::<Value>("values", digest).await? else {
                continue;
            };
            let values = self.values.clone();
            if blocking(move || values.put(&value)).await? != *digest {
                return Err(corrupt(&key("values", digest)?));
            }
        }
        let (mut open, mut seen, mut layers) =
            (Vec::from_iter(layer.clone()), HashSet::new(), Vec::new());
        while let Some(digest) = open.pop() {
            let Some(layer) = self.fetch_missing::<Layer>("layers", &digest).await? else {
                continue;
            };
            if layer.digest() != digest || !layer.own.keys().all(|it| is_contained(it)) {
                return Err(corrupt(&key("layers", &digest)?));
            }
            self.fetch_files(files(layer.entries())).await?;
            open.extend(layer.under.iter().filter(|it| seen.insert((*it).clone())).cloned());
            layers.push((digest, layer));
        }
        let log = self.values.log.clone();
        blocking(move || layers.iter().rev().try_for_each(|(digest, it)| log.put(digest, it))).await
    }

    pub(crate) async fn fetch_base(&self, base: &Tree) -> Result<()> {
        if !base.keys().all(|it| is_contained(it)) {
            return Err(corrupt("list of files"));
        }
        self.fetch_files(files(base.values())).await
    }

    async fn send_once(
        &self,
        key: String,
        text: impl Future<Output = Result<String>>,
    ) -> Result<()> {
        if !self.sent.lock().contains(&key) {
            self.store.put(&key, text.await?).await?;
            self.sent.lock().insert(key);
        }
        Ok(())
    }

    async fn send_files(&self, digests: BTreeSet<String>) -> Result<()> {
        let send = |digest: String| async move {
            let key = key("files", &digest)?;
            if !self.sent.lock().contains(&key) {
                self.store.upload(&key, &self.blobs.folder.join(digest)).await?;
                self.sent.lock().insert(key);
            }
            Ok(())
        };
        stream::iter(digests).map(send).buffer_unordered(FILES_AT_ONCE).try_collect().await
    }

    /// `None` if this machine has it.
    async fn fetch_missing<T: DeserializeOwned>(
        &self,
        kind: &str,
        digest: &str,
    ) -> Result<Option<T>> {
        let (key, log, digest) = (key(kind, digest)?, self.values.log.clone(), digest.to_owned());
        if blocking(move || log.has(&digest)).await? {
            return Ok(None);
        }
        let found = self.store.get(&key).await?.and_then(|it| serde_json::from_slice(&it).ok());
        found.map(Some).ok_or_else(|| corrupt(&key))
    }

    async fn fetch_files(&self, digests: BTreeSet<String>) -> Result<()> {
        let fetch = |digest: String| async move {
            let (key, blobs, wanted) = (key("files", &digest)?, self.blobs.clone(), digest.clone());
            let unwritable = |cause| Error::io("write in", &self.blobs.folder, &cause);
            let draft = blocking(move || blobs.draft_unless_held(&wanted)).await;
            let Some(draft) = draft.map_err(unwritable)? else { return Ok(()) };
            let (is_there, blobs) = (self.store.download(&key, &draft).await?, self.blobs.clone());
            let found = blocking(move || blobs.put(&draft)).await.map_err(unwritable)?;
            if is_there && found == digest { Ok(()) } else { Err(corrupt(&key)) }
        };
        stream::iter(digests).map(fetch).buffer_unordered(FILES_AT_ONCE).try_collect().await
    }
}

fn files<'a>(entries: impl Iterator<Item = &'a Entry>) -> BTreeSet<String> {
    entries.filter_map(Entry::digest).map(str::to_owned).collect()
}

/// A digest also names a file here, so nothing else may pass for one.
fn key(kind: &str, digest: &str) -> Result<String> {
    let is_digest = digest.len() == 64 && digest.bytes().all(|it| it.is_ascii_hexdigit());
    is_digest.then(|| format!("{kind}/{digest}")).ok_or_else(|| corrupt(kind))
}

fn corrupt(key: &str) -> Error {
    Error::new(ErrorKind::Refused, format!("the run's {key} in the store is corrupt or missing"))
        .with_hint("a resume sends the run's data again")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::{RunSpec, StoredResult};

    const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/samples/1/run");
    const BRIEF: &str = "9439df659caf1959287f8801c06e5ea2033c99a8d7dfe09bef62f8990f3b6ec6";
    const BEGINNING: &str = "04c9d04046e91735719738ed5f12b93af114ec9e4db4c8400aae883ec19782c2";
    const WRITER: &str = "42c99e6c1ffa49d6e88b0cfd4897ff4b29b3b7cbf70ae6d51b6df7d10d873e0a";

    #[tokio::test]
    async fn what_version_1_kept_of_a_run_opens() {
        let store = Store::folder(SAMPLE.as_ref()).await.unwrap();
        let object = async |kind, digest: &str| {
            store.get(&key(kind, digest).unwrap()).await.unwrap().unwrap()
        };
        let input =
            async |digest| RunStore::read::<StoredResult>(&store, digest).await.unwrap().input;

        let run_spec: RunSpec = RunStore::read(&store, BRIEF).await.unwrap();
        assert_eq!(run_spec.plan["name"], "Sample");
        let given = files(run_spec.base.values()).pop_first().unwrap();
        assert_eq!(object("files", &given).await, b"one two three\n");
        assert!(matches!(input(BEGINNING).await, Ok(hive_plan::Input::Begin { .. })));

        let digest = input(WRITER).await.unwrap().step_output().unwrap().layer.clone().unwrap();
        let layer: Layer = serde_json::from_slice(&object("layers", &digest).await).unwrap();
        assert_eq!(layer.digest(), digest);
        assert_eq!(object("files", &files(layer.entries()).pop_first().unwrap()).await, b"Fired.");
    }
}
