//! Pauses the claims of a version that lacks a grant and has never succeeded, since its whole backlog would fail.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wasmill_queue::Outcome;

use crate::attempt::AttemptResult;

const OPEN_DURATION: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct CircuitBreaker {
    has_succeeded: AtomicBool,
    open_until: Mutex<Option<Instant>>,
}

impl CircuitBreaker {
    pub fn record_result(&self, result: &AttemptResult) {
        if !self.has_succeeded.load(Relaxed) {
            self.has_succeeded.fetch_or(result.outcome == Outcome::Ok, Relaxed);
            if result.is_missing_grant() {
                *self.open_until.lock() = Some(Instant::now() + OPEN_DURATION);
            }
        }
    }

    pub fn is_open(&self) -> bool {
        !self.has_succeeded.load(Relaxed) && self.open_until.lock().is_some_and(|until| Instant::now() < until)
    }
}
