//! The data that every capability may read.

use std::sync::Arc;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use crate::backend::{JobContext, Journal};
use crate::capabilities::http::client::HttpClients;
use crate::error::HostCallError;
use crate::grants::Grants;
use crate::log::Log;
use crate::redaction::Redactor;

/// Shared by all instances of one plugin version.
pub(crate) struct PluginState {
    pub kind: Arc<str>,
    pub grants: Grants,
    pub http_clients: Arc<HttpClients>,
}

/// One per instance. `job` and `deadline` are replaced when the instance is reused.
pub(crate) struct CallContext {
    pub plugin: Arc<PluginState>,
    pub job: JobContext,
    pub deadline: Instant,
    pub log: Log,
    /// Outlives the attempt, because a reused instance's memory may still contain an earlier attempt's secrets.
    pub redactor: Redactor,
}

impl CallContext {
    pub fn get_journal(&self) -> &dyn Journal {
        self.job.journal.as_deref().expect("the caller provides a journal if the plugin imports steps or parents")
    }

    /// Returns `deadline` in milliseconds since the Unix epoch.
    pub fn get_deadline_ms(&self) -> u64 {
        let deadline = SystemTime::now() + self.deadline.saturating_duration_since(Instant::now());
        deadline.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
    }

    /// `settings` is the TOML that would grant `resource`.
    pub fn create_missing_grant_error(&self, resource: &str, settings: &str) -> HostCallError {
        HostCallError::MissingGrant(format!(
            "the handler requested {resource} that is not granted. To allow it, put this in {}.toml:\n{settings}",
            self.plugin.kind
        ))
    }
}
