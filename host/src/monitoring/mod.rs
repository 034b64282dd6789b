//! A host's readiness and metrics. The worker writes them, and the HTTP server reads them.

mod failures;
mod metrics;
mod readiness;
mod sample;

use std::sync::Arc;

pub use failures::Failures;
use metrics::Metrics;
pub use metrics::{AttemptMetrics, FloatGauge};
pub use readiness::{Readiness, watch_log_output};
pub use sample::Sample;
use tokio::sync::watch;
use wasmill_queue::QueueRecord;
use wasmill_sandbox::Sandbox;

use crate::plugins::RegistrySnapshot;

#[derive(Clone)]
pub struct Monitor {
    pub readiness: Arc<Readiness>,
    pub metrics: Arc<Metrics>,
    registry: watch::Receiver<RegistrySnapshot>,
}

impl Monitor {
    pub fn new(
        registry: watch::Receiver<RegistrySnapshot>,
        sandbox: Arc<Sandbox>,
        slot_count: usize,
        is_scraped: bool,
    ) -> Self {
        Self { readiness: Arc::default(), metrics: Arc::new(Metrics::new(sandbox, slot_count, is_scraped)), registry }
    }

    pub fn get_not_ready_reason(&self) -> Option<String> {
        self.readiness.get_not_ready_reason(&self.registry.borrow())
    }

    pub fn encode_metrics(&self, queues: &[QueueRecord]) -> String {
        let plugins = self.registry.borrow().clone();
        self.metrics.encode_text(self.readiness.get_not_ready_reason(&plugins).is_none(), &plugins, queues)
    }
}
