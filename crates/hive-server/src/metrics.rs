//! Counts for Prometheus. No label names a tenant.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    pub(crate) requests: Family<Labels<2>, Counter>,
    pub(crate) tasks: Family<Labels<2>, Counter>,
    pub(crate) running: Gauge,
    pub(crate) disk_full: Gauge,
    pub(crate) task_seconds: Histogram,
    pub(crate) tokens: Family<Labels<1>, Counter>,
    registry: Registry,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut it = Self {
            requests: Family::default(),
            tasks: Family::default(),
            running: Gauge::default(),
            disk_full: Gauge::default(),
            task_seconds: Histogram::new(exponential_buckets(0.01, 4.0, 9)),
            tokens: Family::default(),
            registry: Registry::with_prefix("hive"),
        };
        it.registry.register("http_requests", "Requests, by route and status", it.requests.clone());
        it.registry.register("tasks", "Ended tasks, by kind and status", it.tasks.clone());
        it.registry.register("tasks_running", "Tasks in flight", it.running.clone());
        it.registry.register("disk_full", "1 while the disk is full", it.disk_full.clone());
        it.registry.register(
            "task_duration_seconds",
            "How long tasks took",
            it.task_seconds.clone(),
        );
        it.registry.register(
            "model_tokens",
            "Tokens sent to and written by models",
            it.tokens.clone(),
        );
        it
    }

    pub(crate) fn render(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).ok();
        text
    }
}
