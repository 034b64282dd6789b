//! Whether this host can run jobs, for `/readyz`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::failures::Failures;
use crate::plugins::RegistrySnapshot;

#[derive(Default)]
pub struct Readiness {
    pub is_stopping: AtomicBool,
    pub is_database_unreachable: AtomicBool,
    pub failures: Arc<Failures>,
}

impl Readiness {
    /// It includes no error message, since it is served without a token.
    pub fn get_not_ready_reason(&self, plugins: &RegistrySnapshot) -> Option<String> {
        let reasons = [
            (self.is_stopping.load(Relaxed), "shutting down"),
            (self.is_database_unreachable.load(Relaxed), "cannot reach the database"),
            (!plugins.is_complete, "loading plugins"),
            (plugins.versions.is_empty() && !plugins.load_errors.is_empty(), "cannot load any plugin"),
        ];
        let describe_failure = || self.failures.list().first().map(|(operation, _)| format!("cannot {operation}"));
        reasons.into_iter().find(|(applies, _)| *applies).map(|(_, reason)| reason.into()).or_else(describe_failure)
    }
}

/// A log that cannot be written cannot report that itself.
pub async fn watch_log_output(failures: Arc<Failures>) {
    const OPERATION: &str = "write its log";
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        if crate::logging::is_failing() {
            failures.set(OPERATION, "its stderr is not being read, or its disk is full");
        } else {
            failures.clear(OPERATION);
        }
    }
}
