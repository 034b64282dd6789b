//! The operations of this host that keep failing, for `/readyz` and `wasmill doctor`.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

/// For a failure that no later success disproves, because the next call has other input.
const REPORT_DURATION: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Failures {
    /// By the words that complete "cannot …".
    by_operation: Mutex<BTreeMap<&'static str, Failure>>,
    pub changed: Notify,
}

struct Failure {
    error: String,
    expires_at: Option<Instant>,
}

impl Failures {
    /// It is reported until `clear` is called.
    pub fn set(&self, operation: &'static str, error: impl ToString) {
        self.insert(operation, Failure { error: error.to_string(), expires_at: None });
    }

    pub fn set_temporarily(&self, operation: &'static str, error: impl ToString) {
        self.insert(
            operation,
            Failure { error: error.to_string(), expires_at: Some(Instant::now() + REPORT_DURATION) },
        );
    }

    fn insert(&self, operation: &'static str, failure: Failure) {
        if self.by_operation.lock().insert(operation, failure).is_none() {
            self.changed.notify_one();
        }
    }

    pub fn clear(&self, operation: &str) {
        if self.by_operation.lock().remove(operation).is_some() {
            self.changed.notify_one();
        }
    }

    /// Each operation with its latest error.
    pub fn list(&self) -> Vec<(&'static str, String)> {
        let mut failures = self.by_operation.lock();
        failures.retain(|_, failure| failure.expires_at.is_none_or(|at| Instant::now() < at));
        failures.iter().map(|(operation, failure)| (*operation, failure.error.clone())).collect()
    }
}
