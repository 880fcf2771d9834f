//! The tokens that a run and its delegates spend.

use hive_core::{Ending, Mode, Outcome, Reply, Usage};
use parking_lot::Mutex;

/// What providers have reported, and what counts against the limit.
#[derive(Default)]
pub(crate) struct Budget(Mutex<(Usage, u64)>);

impl Budget {
    pub(crate) fn usage(&self) -> Usage {
        self.0.lock().0
    }

    /// Sets a prompt's tokens aside before it is sent, so that parallel agents share the budget.
    pub(crate) fn reserve(&self, size: u64, budget: u64) -> Result<(), Box<Outcome>> {
        let (_, spent) = &mut *self.0.lock();
        if spent.saturating_add(size) > budget {
            let text = format!("The next step would pass the budget of {budget} tokens.");
            return Err(Outcome::new(Mode::Model, Ending::OutOfTokens, text).into());
        }
        *spent += size;
        Ok(())
    }

    /// Where a provider reports no usage, the reservation stands.
    pub(crate) fn settle(&self, reserved: u64, reply: Option<&Reply>) {
        let (usage, spent) = &mut *self.0.lock();
        let cost = reply.map(|it| it.usage).unwrap_or_default();
        *usage += cost;
        if reply.is_none() || cost.total_tokens > 0 {
            *spent = (*spent - reserved).saturating_add(cost.total_tokens);
        }
    }
}
