//! Limits the rate of claims while producers write steadily, so that batches form. Without it a host would
//! claim a few jobs at a time with no pause, and take the database's CPU from the producers.

use std::time::{Duration, Instant};

const CLAIM_INTERVAL: Duration = Duration::from_millis(10);
/// Claims that may follow each other at once, so that a single job or a short burst never waits.
const BURST: u32 = 8;

pub struct FetchThrottle {
    restored_at: Instant,
}

impl FetchThrottle {
    pub fn new(now: Instant) -> Self {
        Self { restored_at: now }
    }

    /// Records a claim that took every ready job, while other transactions were still writing.
    pub fn record_exhaustive_claim(&mut self, now: Instant) {
        self.restored_at = self.restored_at.clamp(now, now + CLAIM_INTERVAL * BURST) + CLAIM_INTERVAL;
    }

    pub fn get_next_claim_time(&self, now: Instant) -> Option<Instant> {
        self.restored_at.checked_sub(CLAIM_INTERVAL * BURST).filter(|at| *at > now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_run_of_claims_is_throttled() {
        let now = Instant::now();
        let mut throttle = FetchThrottle::new(now);
        (0..BURST).for_each(|_| throttle.record_exhaustive_claim(now));
        assert_eq!(throttle.get_next_claim_time(now), None);
        (0..100).for_each(|_| throttle.record_exhaustive_claim(now));
        assert_eq!(throttle.get_next_claim_time(now), Some(now + CLAIM_INTERVAL));
        assert_eq!(throttle.get_next_claim_time(now + CLAIM_INTERVAL), None);
    }
}
