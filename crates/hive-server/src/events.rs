//! One tenant's recent events. A writer never waits: each reader keeps its own place.

use std::collections::VecDeque;
use std::sync::Arc;

use futures::{Stream, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

const MAX_EVENTS: usize = 20_000;
const MAX_BYTES: usize = 8 << 20;
const MAX_EVENT_BYTES: usize = 256 << 10;

pub(crate) struct EventLog {
    recent: Mutex<Recent>,
    added: watch::Sender<()>,
}

struct Recent {
    entries: VecDeque<Arc<Entry>>,
    first_id: u64,
    bytes: usize,
}

pub(crate) struct Entry {
    pub(crate) task: Option<String>,
    pub(crate) json: String,
}

impl EventLog {
    /// Ids start at the time in microseconds, so that they grow across restarts too.
    pub(crate) fn new() -> Self {
        let first_id = u64::try_from(crate::since_epoch().as_micros()).unwrap_or_default().max(1);
        let recent = Recent { entries: VecDeque::new(), first_id, bytes: 0 };
        Self { recent: Mutex::new(recent), added: watch::Sender::default() }
    }

    /// `event` is an object that names its kind in the field `event`.
    pub(crate) fn publish(&self, task: Option<&str>, mut event: Value) {
        event["task"] = task.into();
        let mut json = event.to_string();
        if json.len() > MAX_EVENT_BYTES {
            json = json!({ "event": event["event"], "task": task, "truncated": true }).to_string();
        }
        let mut recent = self.recent.lock();
        recent.bytes += json.len();
        recent.entries.push_back(Arc::new(Entry { task: task.map(str::to_owned), json }));
        while recent.entries.len() > MAX_EVENTS || recent.bytes > MAX_BYTES {
            recent.bytes -= recent.entries.pop_front().map_or(0, |it| it.json.len());
            recent.first_id += 1;
        }
        drop(recent);
        self.added.send_replace(());
    }

    /// The events after an id, or from now on. A `gap` stands for those that are no longer kept.
    pub(crate) fn follow(
        self: Arc<Self>,
        after: Option<u64>,
    ) -> impl Stream<Item = (u64, Arc<Entry>)> {
        let last = {
            let recent = self.recent.lock();
            recent.first_id + recent.entries.len() as u64 - 1
        };
        let start = (self.added.subscribe(), self, after.unwrap_or(last).min(last));
        stream::unfold(start, async |(mut added, log, seen)| {
            loop {
                if let Some((id, entry)) = log.after(seen) {
                    return Some(((id, entry), (added, log, id)));
                }
                added.changed().await.ok()?;
            }
        })
    }

    fn after(&self, id: u64) -> Option<(u64, Arc<Entry>)> {
        let recent = self.recent.lock();
        let Some(position) = (id + 1).checked_sub(recent.first_id) else {
            let json = json!({ "event": "gap", "task": null }).to_string();
            return Some((recent.first_id - 1, Arc::new(Entry { task: None, json })));
        };
        Some((id + 1, Arc::clone(recent.entries.get(usize::try_from(position).ok()?)?)))
    }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, StreamExt};

    use super::*;

    #[test]
    fn a_reader_that_falls_behind_is_told_and_goes_on() {
        let log = Arc::new(EventLog::new());
        let mut reader = Box::pin(Arc::clone(&log).follow(None));
        (0..=MAX_EVENTS).for_each(|number| log.publish(None, json!({ "event": number })));
        let mut next = || reader.next().now_or_never().flatten().map(|it| it.1.json.clone());
        assert_eq!(next().unwrap(), r#"{"event":"gap","task":null}"#);
        assert_eq!(next().unwrap(), r#"{"event":1,"task":null}"#);
        assert_eq!(std::iter::from_fn(next).count(), MAX_EVENTS - 1);
    }
}
