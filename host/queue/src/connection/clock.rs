//! Estimates the database's time from the host's monotonic clock. The host's wall clock is never used.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Instant;

pub struct Clock {
    origin: Instant,
    /// The database's time at `origin`, in microseconds since the Unix epoch.
    origin_us: AtomicI64,
}

impl Default for Clock {
    fn default() -> Self {
        Self { origin: Instant::now(), origin_us: AtomicI64::new(0) }
    }
}

impl Clock {
    /// `sample_us` is a database time between `sent_at` and `received_at`. The estimate changes by the minimum
    /// that is consistent with it, so the timestamps of successive attempts keep their order.
    pub(crate) fn observe(&self, sample_us: i64, sent_at: Instant, received_at: Instant) {
        let (earliest, latest) = (sample_us - self.to_elapsed_us(received_at), sample_us - self.to_elapsed_us(sent_at));
        self.origin_us.store(self.origin_us.load(Relaxed).clamp(earliest, latest), Relaxed);
    }

    pub fn to_database_us(&self, instant: Instant) -> i64 {
        self.origin_us.load(Relaxed) + self.to_elapsed_us(instant)
    }

    fn to_elapsed_us(&self, instant: Instant) -> i64 {
        instant.duration_since(self.origin).as_micros() as i64
    }
}
