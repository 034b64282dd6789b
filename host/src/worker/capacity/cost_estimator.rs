//! Estimates what a plugin's next job costs, which decides how many of its jobs to claim at once.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

const MAX_QUICK_NS: u32 = 1_000_000;
/// 1.0 in the fixed-point format of `suspension_rate`.
const RATE_SCALE: u32 = 1 << 16;

/// Moving averages. Threads may overwrite each other's samples, which is harmless.
pub struct CostEstimator {
    first_poll_ns: AtomicU32,
    /// The fraction of attempts that needed more than one poll.
    suspension_rate: AtomicU32,
}

impl Default for CostEstimator {
    /// A plugin counts as slow until it has been measured.
    fn default() -> Self {
        Self { first_poll_ns: MAX_QUICK_NS.into(), suspension_rate: RATE_SCALE.into() }
    }
}

impl CostEstimator {
    pub fn record_first_poll(&self, duration: Duration, has_suspended: bool) {
        let update_average = |average: &AtomicU32, sample: u32| {
            let previous = average.load(Relaxed);
            average.store(previous - previous / 16 + sample / 16, Relaxed);
        };
        // Outliers are clamped, so that a thread that was descheduled shrinks no batch.
        let max_sample_ns = u128::from(self.first_poll_ns.load(Relaxed)) * 4;
        update_average(&self.first_poll_ns, duration.as_nanos().min(max_sample_ns).clamp(1000, 10_000_000) as u32);
        update_average(&self.suspension_rate, if has_suspended { RATE_SCALE } else { 0 });
    }

    /// How long a core takes to start one attempt, or to finish a quick one.
    pub fn get_cost_ns(&self) -> u64 {
        self.first_poll_ns.load(Relaxed).into()
    }

    /// Quick jobs hold a slot so briefly that more can be claimed than there are slots.
    pub fn is_quick(&self) -> bool {
        self.first_poll_ns.load(Relaxed) < MAX_QUICK_NS && self.suspension_rate.load(Relaxed) < RATE_SCALE / 4
    }
}
