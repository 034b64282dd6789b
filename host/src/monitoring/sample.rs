//! What one attempt cost.

use std::sync::Arc;

use wasmill_queue::{Attempt, Outcome, Partition};

pub struct Sample {
    pub partition: Arc<Partition>,
    pub outcome: Outcome,
    pub fuel: u64,
    pub memory_bytes: u64,
    pub run_us: u64,
    /// From ready to started.
    pub pickup_us: u64,
}

impl Sample {
    pub fn new(partition: Arc<Partition>, attempt: &Attempt, pickup_us: i64) -> Self {
        let run_us = (attempt.finished_at - attempt.started_at).as_micros() as u64;
        let Attempt { outcome, fuel, memory_bytes, .. } = *attempt;
        Self { partition, outcome, fuel, memory_bytes, run_us, pickup_us: pickup_us.max(0) as u64 }
    }
}
