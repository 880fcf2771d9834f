//! What a step and those above it have written, as one digest.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use hive_core::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::tree::Entry;
use crate::journal::Log;

const MAX_CACHED: usize = 64;

/// A step's depth and position. Where two write one path, the greater wins.
pub(crate) type Rank = (usize, usize);

/// For each path, who wrote it last, and what it then held.
pub(crate) type Overlay = BTreeMap<PathBuf, (Rank, Option<Entry>)>;

/// Only its own part is stored, so a long chain of writers takes no more room than they wrote.
#[derive(Serialize, Deserialize)]
pub(crate) struct Layer {
    pub(crate) own: Overlay,
    pub(crate) under: Vec<String>,
}

impl Layer {
    pub(crate) fn digest(&self) -> String {
        crate::digest(format!("layer {}", serde_json::json!(self)))
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.own.values().filter_map(|it| it.1.as_ref())
    }
}

pub(crate) struct Layers {
    log: Log,
    recent: Mutex<HashMap<String, Arc<Overlay>>>,
}

impl Layers {
    pub(crate) fn new(log: Log) -> Self {
        Self { log, recent: Mutex::default() }
    }

    /// What the last writer of a layer wrote.
    pub(crate) fn top(&self, layer: Option<&String>) -> Result<Overlay> {
        layer.map_or_else(|| Ok(Overlay::new()), |it| self.log.get::<Layer>(it).map(|it| it.own))
    }

    pub(crate) fn flatten(&self, layers: &[String]) -> Result<Arc<Overlay>> {
        let cached = |digest: &str| self.recent.lock().get(digest).cloned();
        if let [only] = layers
            && let Some(overlay) = cached(only)
        {
            return Ok(overlay);
        }
        let (mut overlay, mut open, mut seen) = (Overlay::new(), layers.to_vec(), HashSet::new());
        while let Some(digest) = open.pop() {
            if !seen.insert(digest.clone()) {
                continue;
            }
            if let Some(whole) = cached(&digest) {
                merge(&mut overlay, &whole);
            } else {
                let Layer { own, under } = self.log.get(&digest)?;
                merge(&mut overlay, &own);
                open.extend(under);
            }
        }
        Ok(Arc::new(overlay))
    }

    /// The layer of `own` on top of `under`, whose flattened form is `below`.
    pub(crate) fn stack(
        &self,
        own: Overlay,
        under: Vec<String>,
        below: &Overlay,
    ) -> Result<Option<String>> {
        if own.is_empty() && under.len() <= 1 {
            return Ok(under.into_iter().next());
        }
        let mut whole = below.clone();
        merge(&mut whole, &own);
        let layer = Layer { own, under };
        let digest = layer.digest();
        self.log.put(&digest, &layer)?;
        let mut recent = self.recent.lock();
        if recent.len() == MAX_CACHED {
            recent.clear();
        }
        recent.insert(digest.clone(), Arc::new(whole));
        Ok(Some(digest))
    }
}

fn merge(into: &mut Overlay, other: &Overlay) {
    for (path, write) in other {
        if into.get(path).is_none_or(|(rank, _)| *rank < write.0) {
            into.insert(path.clone(), write.clone());
        }
    }
}
