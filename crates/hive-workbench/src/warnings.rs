use std::sync::Arc;

use hive_core::Event;
use parking_lot::Mutex;

const MAX_WARNINGS: usize = 100;

/// Collects the warnings among events, each once, for a caller who hears no events. Clones share them.
#[derive(Debug, Clone, Default)]
pub struct Warnings(Arc<Mutex<Vec<String>>>);

impl Warnings {
    /// Keeps the event if it is a warning, also that of a delegate.
    pub fn note(&self, event: &Event) {
        match event {
            Event::Delegated { inner, .. } => self.note(inner),
            Event::Warning { message } => {
                let mut warnings = self.0.lock();
                if warnings.len() < MAX_WARNINGS && !warnings.contains(message) {
                    warnings.push(message.clone());
                }
            }
            _ => {}
        }
    }

    /// Those since the last call of this.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock())
    }
}
