use std::time::Duration;

use hive_core::UseResult;
use tokio::time::Instant;

/// When a skill is retired. A success starts both counts again, and 0 turns one off.
///
/// By default no skill is, since a caller's input can make any script fail or time out, and would
/// then take the skill from every other caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Retirement {
    /// After this many runs in which it failed.
    pub failures: u32,
    /// After this many in which it broke a limit.
    pub breaches: u32,
    /// For how long. The default is five minutes, after which one more failure retires it again.
    pub length: Duration,
}

impl Default for Retirement {
    fn default() -> Self {
        Self { failures: 0, breaches: 0, length: Duration::from_mins(5) }
    }
}

#[derive(Clone, Default)]
pub(super) struct Health {
    pub(super) calls: u64,
    /// One bit for each of the last calls, set for a success.
    recent: u64,
    failures: u32,
    breaches: u32,
    retirement: Option<(Instant, Duration, String)>,
}

impl Health {
    pub(super) fn record(&mut self, result: UseResult) {
        self.calls += 1;
        self.recent = self.recent << 1 | u64::from(result == UseResult::Succeeded);
        if result == UseResult::Succeeded {
            self.failures = 0;
            self.breaches = 0;
        }
    }

    /// Counts a bad run, and says why if that retires the skill.
    pub(super) fn strike(
        &mut self,
        result: UseResult,
        rules: Retirement,
        now: Instant,
    ) -> Option<String> {
        let (count, most, deed) = match result {
            UseResult::BrokeLimit => (&mut self.breaches, rules.breaches, "broke its limits"),
            _ => (&mut self.failures, rules.failures, "failed"),
        };
        *count = count.saturating_add(1);
        let is_due = most > 0 && *count >= most;
        let reason = format!("it {deed} in {count} runs in a row");
        if !is_due || self.retired(now).is_some() {
            return None;
        }
        self.retirement = Some((now, rules.length, reason.clone()));
        Some(reason)
    }

    pub(super) fn pardon(&mut self) {
        self.failures = 0;
        self.breaches = 0;
        self.retirement = None;
    }

    pub(super) fn retired(&self, now: Instant) -> Option<&str> {
        self.retirement
            .as_ref()
            .filter(|(since, length, _)| now - *since < *length)
            .map(|it| it.2.as_str())
    }

    pub(super) fn share(&self) -> Option<f64> {
        let counted = u32::try_from(self.calls).unwrap_or(u32::MAX).min(u64::BITS);
        (counted > 0).then(|| f64::from(self.recent.count_ones()) / f64::from(counted))
    }
}
