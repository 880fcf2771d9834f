//! Lends skills to agents, and learns from their use which are unfit to lend.

mod health;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use hive_core::{Admitted, Error, ErrorKind, Event, Events, Result, SkillName, UseResult};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::Notify;
use tokio::time::Instant;

use self::health::Health;
pub use self::health::Retirement;

/// The loans and the health of one workspace's skills. Clones share them.
#[derive(Clone, Default)]
pub struct Pool(Arc<PoolState>);

#[derive(Default)]
struct PoolState {
    entries: Mutex<HashMap<SkillName, Entry>>,
    returned: Notify,
    retirement: Retirement,
}

#[derive(Clone, Default)]
struct Entry {
    loans: usize,
    total_loans: u64,
    is_unloading: bool,
    health: Health,
}

/// One agent's hold on one skill. It returns when it is dropped, and so exactly once.
#[must_use]
pub(crate) struct Loan {
    pool: Pool,
    skill: SkillName,
}

/// A skill that is lent to nobody, and cannot be until this is dropped.
#[must_use]
pub(crate) struct Unloading {
    pool: Pool,
    skill: SkillName,
}

/// What a pool knows of a skill that has been borrowed.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Standing {
    /// The skill.
    pub skill: SkillName,
    /// Its loans at this moment.
    pub loans: usize,
    /// All its loans so far.
    pub total_loans: u64,
    /// All its calls so far.
    pub calls: u64,
    /// The share of its last 64 calls that succeeded. `None` before the first.
    pub health: Option<f64>,
    /// Why it is retired, if it is.
    pub retired: Option<String>,
}

impl Pool {
    /// A pool with no loans.
    pub fn new(retirement: Retirement) -> Self {
        Self(Arc::new(PoolState { retirement, ..PoolState::default() }))
    }

    /// A loan for each of these skills or, if one cannot be lent, for none.
    pub(crate) fn borrow<'a>(
        &self,
        skills: impl Iterator<Item = &'a Admitted> + Clone,
    ) -> Result<Vec<Loan>> {
        let skills = skills.map(|skill| skill.name());
        let mut entries = self.0.entries.lock();
        for skill in skills.clone() {
            if let Some(obstacle) = entries.get(skill).and_then(Entry::obstacle) {
                let message = format!("the skill `{skill}` cannot be borrowed: {obstacle}");
                return Err(
                    Error::new(ErrorKind::Unavailable, message).with_hint("try again later")
                );
            }
        }
        let lend = |skill: &SkillName| {
            let entry = entries.entry(skill.clone()).or_default();
            entry.loans += 1;
            entry.total_loans += 1;
            Loan { pool: self.clone(), skill: skill.clone() }
        };
        Ok(skills.map(lend).collect())
    }

    /// Whether the skill could be borrowed now.
    pub fn lends(&self, skill: &SkillName) -> bool {
        self.0.entries.lock().get(skill).and_then(Entry::obstacle).is_none()
    }

    /// The skills that could not be borrowed now.
    pub fn withheld(&self) -> Vec<SkillName> {
        let entries = self.0.entries.lock();
        let withheld = entries.iter().filter(|(_, entry)| entry.obstacle().is_some());
        withheld.map(|(skill, _)| skill.clone()).collect()
    }

    /// The events for one run, from which the pool learns before they go on to `events`.
    pub fn watch(&self, events: Events) -> Events {
        let (pool, blamed) = (self.clone(), Mutex::new(HashSet::new()));
        Events::new(move |event| {
            let own = if let Event::Delegated { inner, .. } = &event { inner } else { &event };
            let retired = if let Event::SkillUsed { skill, conduct: result } = own {
                // One model that keeps getting its arguments wrong must not retire a skill for all.
                let is_strike = *result != UseResult::Succeeded
                    && blamed.lock().insert((skill.clone(), *result as u8));
                pool.record(skill, *result, is_strike)
            } else {
                None
            };
            events.emit(event);
            if let Some(retired) = retired {
                events.emit(retired);
            }
        })
    }

    /// Every skill that has been borrowed, by name.
    pub fn standings(&self) -> Vec<Standing> {
        let standing = |(skill, entry): (&SkillName, &Entry)| Standing {
            skill: skill.clone(),
            loans: entry.loans,
            total_loans: entry.total_loans,
            calls: entry.health.calls,
            health: entry.health.share(),
            retired: entry.health.retired(Instant::now()).map(str::to_owned),
        };
        let mut standings: Vec<_> = self.0.entries.lock().iter().map(standing).collect();
        standings.sort_by(|a, b| a.skill.cmp(&b.skill));
        standings
    }

    /// Refuses new loans of a skill, and waits for those that are out. It also ends a retirement.
    pub(crate) async fn unload(&self, skill: &SkillName) -> Result<Unloading> {
        if std::mem::replace(
            &mut self.0.entries.lock().entry(skill.clone()).or_default().is_unloading,
            true,
        ) {
            return Err(Error::new(
                ErrorKind::Unavailable,
                format!("`{skill}` is already being unloaded"),
            ));
        }
        let unloading = Unloading { pool: self.clone(), skill: skill.clone() };
        loop {
            let returned = self.0.returned.notified();
            if self.change(skill, |entry| entry.loans) == 0 {
                self.change(skill, |entry| entry.health.pardon());
                return Ok(unloading);
            }
            returned.await;
        }
    }

    /// A pool that refuses what this one does, and is otherwise new.
    pub(crate) fn dry_run(&self) -> Self {
        let entries = self.0.entries.lock();
        let refused = entries
            .iter()
            .filter(|(_, it)| it.obstacle().is_some())
            .map(|(name, it)| (name.clone(), it.clone()));
        Self(Arc::new(PoolState { entries: Mutex::new(refused.collect()), ..PoolState::default() }))
    }

    fn record(&self, skill: &SkillName, result: UseResult, is_strike: bool) -> Option<Event> {
        let reason = self.change(skill, |entry| {
            entry.health.record(result);
            is_strike.then(|| entry.health.strike(result, self.0.retirement, Instant::now()))?
        })?;
        Some(Event::SkillRetired { skill: skill.clone(), reason })
    }

    fn change<T>(&self, skill: &SkillName, change: impl FnOnce(&mut Entry) -> T) -> T {
        change(self.0.entries.lock().entry(skill.clone()).or_default())
    }
}

impl Entry {
    fn obstacle(&self) -> Option<String> {
        let retired =
            || self.health.retired(Instant::now()).map(|why| format!("it is retired, since {why}"));
        self.is_unloading.then(|| "it is being unloaded".into()).or_else(retired)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.pool.change(&self.skill, |entry| entry.loans -= 1);
        self.pool.0.returned.notify_waiters();
    }
}

impl Drop for Unloading {
    fn drop(&mut self) {
        self.pool.change(&self.skill, |entry| entry.is_unloading = false);
    }
}
