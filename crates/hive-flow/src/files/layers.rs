//! What a step and those above it have written, as one digest.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_core::Result;
use hive_plan::{Graph, StepId};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::tree::Entry;
use crate::journal::Log;

const MAX_CACHED: usize = 64;

/// A step's depth and position. Where two write one path, the greater wins.
pub(crate) type Rank = (usize, usize);

/// For each path, who wrote it last, and what it then held.
pub(crate) type Overlay = BTreeMap<PathBuf, Write>;

type Write = (Rank, Option<Entry>);

/// Two steps, neither above the other, that have made different things of one path.
pub(crate) struct Clash {
    pub(crate) path: PathBuf,
    pub(crate) steps: [StepId; 2],
}

/// Whether the second of two writes, by rank, would replace the first without having seen it.
pub(super) fn is_clash(
    path: &Path,
    [first, second]: [(Rank, Option<&Entry>); 2],
    graph: &Graph,
) -> bool {
    // Python writes these beside any module that it imports.
    let is_cache = path.iter().any(|name| name == "__pycache__");
    first.1 != second.1 && !is_cache && !graph.is_above(first.0.1, second.0.1)
}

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

    /// All that these layers hold, unless two branches of the graph clash in them.
    pub(crate) fn flatten(
        &self,
        layers: &[String],
        graph: &Graph,
    ) -> Result<Result<Arc<Overlay>, Clash>> {
        let cached = |digest: &str| self.recent.lock().get(digest).cloned();
        if let [only] = layers
            && let Some(overlay) = cached(only)
        {
            return Ok(Ok(overlay));
        }
        let (mut overlay, mut open, mut seen) = (Overlay::new(), layers.to_vec(), HashSet::new());
        let mut hidden = Vec::new();
        while let Some(digest) = open.pop() {
            if !seen.insert(digest.clone()) {
                continue;
            }
            if let Some(whole) = cached(&digest) {
                hidden.extend(merge(&mut overlay, &whole));
            } else {
                let Layer { own, under } = self.log.get(&digest)?;
                hidden.extend(merge(&mut overlay, &own));
                open.extend(under);
            }
        }
        // Within one layer, the step that made it has been through this.
        for (path, (rank, entry)) in hidden.into_iter().filter(|_| layers.len() > 1) {
            let (top_rank, top) = &overlay[&path];
            if is_clash(&path, [(rank, entry.as_ref()), (*top_rank, top.as_ref())], graph) {
                return Ok(Err(Clash { steps: [rank.1, top_rank.1], path }));
            }
        }
        Ok(Ok(Arc::new(overlay)))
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

/// Gives the writes that are now hidden under others.
fn merge(into: &mut Overlay, other: &Overlay) -> Vec<(PathBuf, Write)> {
    let mut hidden = Vec::new();
    for (path, write) in other {
        let loser = match into.get(path) {
            Some((rank, _)) if *rank == write.0 => None,
            Some((rank, _)) if *rank > write.0 => Some(write.clone()),
            _ => into.insert(path.clone(), write.clone()),
        };
        hidden.extend(loser.map(|write| (path.clone(), write)));
    }
    hidden
}
