//! Delays the retries of a database operation, and reports one that keeps failing.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder, Retryable};
use wasmill_queue::{Error, Result};

use crate::logging::LogEvent;
use crate::monitoring::Failures;

/// The jitter adds up to 100% to each delay.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(5))
    .with_max_delay(Duration::from_millis(250))
    .with_jitter()
    .without_max_times();

pub struct Retry {
    /// Completes "cannot …".
    operation: &'static str,
    failure_count: u32,
    delays: ExponentialBackoff,
    failures: Arc<Failures>,
}

impl Retry {
    pub fn new(operation: &'static str, failures: Arc<Failures>) -> Self {
        Self { operation, failure_count: 0, delays: BACKOFF.build(), failures }
    }

    /// One failure is routine: the server may have closed an idle connection.
    pub fn is_failing(&self) -> bool {
        self.failure_count >= 2
    }

    /// Returns the delay before the next try. A series of failures is logged once.
    pub fn record_failure(&mut self, error: &Error) -> Duration {
        let operation = self.operation;
        self.failure_count += 1;
        if let Error::Decode(_) = error {
            // The call has committed, so its retry succeeds and would hide the fault.
            tracing::error!(event = ?LogEvent::OperationFailed, operation, "cannot {operation}: {error}");
            self.failures.set_temporarily("decode a response from Postgres", error);
        } else if self.failure_count == 2 {
            tracing::warn!(event = ?LogEvent::OperationFailing, operation, "not ready: cannot {operation}, and will keep retrying: {error}");
        } else {
            tracing::debug!(event = ?LogEvent::OperationFailed, operation, "cannot {operation}: {error}");
        }
        if self.is_failing() {
            self.failures.set(operation, error);
        }
        self.delays.next().expect("the backoff has no maximum count")
    }

    pub async fn wait_after_failure(&mut self, error: &Error) {
        tokio::time::sleep(self.record_failure(error)).await;
    }

    /// Returns whether there had been failures.
    pub fn record_success(&mut self) -> bool {
        let operation = self.operation;
        if self.is_failing() {
            tracing::info!(event = ?LogEvent::OperationRecovered, operation, "ready again to {operation}");
            self.failures.clear(operation);
        }
        let had_failures = std::mem::take(&mut self.failure_count) > 0;
        if had_failures {
            self.delays = BACKOFF.build();
        }
        had_failures
    }

    /// Repeats `call` until it succeeds, or fails with an error that `is_retryable` rejects.
    pub async fn run_until_done<T, Call: Future<Output = Result<T>>>(
        &mut self,
        call: impl FnMut() -> Call,
        is_retryable: impl FnMut(&Error) -> bool,
    ) -> Result<T> {
        let result = call.retry(BACKOFF).when(is_retryable).notify(|error, _| _ = self.record_failure(error)).await;
        self.record_success();
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_undecodable_response_stays_reported_after_the_next_success() {
        let failures = Arc::new(Failures::default());
        let mut retry = Retry::new("claim jobs", failures.clone());
        retry.record_failure(&Error::Connection("closed".into()));
        assert_eq!(failures.list(), []);
        retry.record_failure(&Error::Decode("a negative timeout".into()));
        assert!(retry.is_failing() && retry.record_success());
        assert_eq!(
            Vec::from_iter(failures.list().iter().map(|failure| failure.0)),
            ["decode a response from Postgres"]
        );
    }
}
