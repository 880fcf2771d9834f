//! Example requests that a model has written for skills. They are indexed as part of a skill's body.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use hive_core::{Error, Manifest, Result};
use parking_lot::Mutex;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::store;

/// The examples, one on each line, by what they were written from.
#[derive(Default)]
pub(crate) struct Written(HashMap<u64, String>);

impl Written {
    pub(crate) fn get(&self, skill: &Manifest) -> Option<&str> {
        (!self.0.is_empty()).then(|| self.0.get(&key(skill)))?.map(String::as_str)
    }

    /// What tells a skill with these examples from the same skill with others, or none.
    pub(crate) fn digest(&self, skill: &Manifest) -> u128 {
        self.get(skill).map_or(0, |examples| xxh3_128(examples.as_bytes()))
    }
}

/// The file that holds them, which is read once.
pub(crate) struct Examples {
    file: PathBuf,
    written: Mutex<Option<Arc<Written>>>,
}

impl Examples {
    pub(crate) fn new(file: PathBuf) -> Self {
        Self { file, written: Mutex::default() }
    }

    /// It blocks.
    pub(crate) fn written(&self) -> Arc<Written> {
        Arc::clone(self.written.lock().get_or_insert_with(|| Arc::new(self.load())))
    }

    /// It blocks. The file is read again first, since another process may have added to it.
    pub(crate) fn add(&self, skill: &Manifest, examples: String) -> Result<()> {
        let mut written = self.written.lock();
        let mut all = self.load();
        all.0.insert(key(skill), examples);
        store::try_save(&self.file, &all.0, &[])
            .map_err(|cause| Error::io("write", &self.file, &cause))?;
        *written = Some(Arc::new(all));
        Ok(())
    }

    fn load(&self) -> Written {
        store::load(&self.file, |all, _| Some(Written(all))).unwrap_or_default()
    }
}

/// Examples lapse when a skill's description changes, but outlast an edit to its body.
fn key(skill: &Manifest) -> u64 {
    xxh3_64(format!("{}\n{}", skill.name, skill.description).as_bytes())
}
