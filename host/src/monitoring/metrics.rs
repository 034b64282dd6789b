//! One host's Prometheus metrics. No label contains a tenant or any other text of a job.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use wasmill_queue::QueueRecord;
use wasmill_sandbox::Sandbox;

use super::sample::Sample;
use crate::plugins::RegistrySnapshot;

/// The other queues are summed under the empty name, which no queue can have.
const MAX_QUEUE_LABELS: usize = 100;

type Labels<const N: usize> = [(&'static str, Arc<str>); N];
pub type FloatGauge = Gauge<f64, AtomicU64>;

pub struct AttemptMetrics {
    attempts: Family<Labels<2>, Counter>,
    fuel: Family<Labels<1>, Counter<f64, AtomicU64>>,
    run_time: Family<Labels<1>, Histogram>,
    pickup_time: Histogram,
}

impl AttemptMetrics {
    fn new() -> Self {
        Self {
            attempts: Family::default(),
            fuel: Family::default(),
            run_time: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 10))),
            pickup_time: Histogram::new(exponential_buckets(0.001, 2.0, 21)),
        }
    }

    /// The samples must share a kind and an outcome.
    pub fn observe_samples(&self, samples: &[Sample]) {
        let kind = ("kind", samples[0].partition.kind.clone());
        let outcome = ("outcome", samples[0].outcome.as_str().into());
        self.attempts.get_or_create(&[kind.clone(), outcome]).inc_by(samples.len() as u64);
        self.fuel
            .get_or_create(std::array::from_ref(&kind))
            .inc_by(samples.iter().map(|sample| sample.fuel as f64).sum());
        let run_time = self.run_time.get_or_create(&[kind]);
        for sample in samples {
            run_time.observe(sample.run_us as f64 / 1e6);
            self.pickup_time.observe(sample.pickup_us as f64 / 1e6);
        }
    }
}

pub struct Metrics {
    /// Absent when there is no HTTP server to scrape.
    pub attempts: Option<Arc<AttemptMetrics>>,
    pub listening: FloatGauge,
    pub notify_queue_usage: FloatGauge,
    pub slots_used: FloatGauge,
    slot_count: usize,
    sandbox: Arc<Sandbox>,
}

impl Metrics {
    pub fn new(sandbox: Arc<Sandbox>, slot_count: usize, is_scraped: bool) -> Self {
        let [listening, notify_queue_usage, slots_used] = Default::default();
        let attempts = is_scraped.then(|| Arc::new(AttemptMetrics::new()));
        Self { attempts, listening, notify_queue_usage, slots_used, slot_count, sandbox }
    }

    pub fn encode_text(&self, is_ready: bool, plugins: &RegistrySnapshot, queues: &[QueueRecord]) -> String {
        let mut registry = Registry::with_prefix("wasmill");
        if let Some(metrics) = &self.attempts {
            registry.register("attempts", "Attempts that this host has ended", metrics.attempts.clone());
            registry.register("fuel", "Fuel that attempts have consumed", metrics.fuel.clone());
            registry.register("run_seconds", "Duration of attempts", metrics.run_time.clone());
            registry.register("pickup_seconds", "Time from ready to started", metrics.pickup_time.clone());
        }
        let reloads = Family::<Labels<1>, Counter>::default();
        reloads.get_or_create(&[("result", "loaded".into())]).inc_by(plugins.load_count);
        reloads.get_or_create(&[("result", "refused".into())]).inc_by(plugins.load_error_count);
        registry.register("reloads", "Plugin versions that were loaded or rejected", reloads);
        let dropped_lines: Counter = Counter::default();
        dropped_lines.inc_by(crate::logging::get_dropped_line_count());
        registry.register("log_lines_dropped", "Log lines that could not be written to stderr", dropped_lines);

        for (name, help, value) in [
            ("ready", "Whether this host can run jobs", f64::from(is_ready)),
            ("listening", "Whether this host receives notifications", self.listening.get()),
            (
                "notification_queue_usage",
                "Used fraction of Postgres's notification queue",
                self.notify_queue_usage.get(),
            ),
            ("slots_used", "Running jobs that are slow or suspended", self.slots_used.get()),
            ("slots", "This host's concurrency", self.slot_count as f64),
            ("memory_budget_usage", "Used fraction of the memory budget", self.sandbox.get_memory_pressure()),
            ("plugins_serving", "Kinds that this host serves", plugins.versions.len() as f64),
            ("plugins_refused", "Kinds whose newest files this host rejected", plugins.load_errors.len() as f64),
        ] {
            let gauge = FloatGauge::default();
            gauge.set(value);
            registry.register(name, help, gauge);
        }

        let [backlog, age] = [0, 1].map(|_| Family::<Labels<1>, FloatGauge>::default());
        for (index, queue) in queues.iter().enumerate() {
            let label = [("queue", if index < MAX_QUEUE_LABELS { queue.queue.as_str().into() } else { "".into() })];
            backlog.get_or_create(&label).inc_by(queue.ready as f64);
            let oldest = age.get_or_create(&label);
            oldest.set(oldest.get().max(queue.oldest_seconds.unwrap_or(0.0)));
        }
        registry.register("backlog", "Ready jobs in the whole database", backlog);
        registry.register("backlog_age_seconds", "How long the oldest ready job has been ready", age);

        let mut text = String::new();
        encode(&mut text, &registry).expect("writing to a String cannot fail");
        text
    }
}
