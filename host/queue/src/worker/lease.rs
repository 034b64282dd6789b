//! Renews leases.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde::Deserialize;

use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::error::Result;

#[derive(Debug, Deserialize)]
pub struct Renewal {
    /// A due lease that is neither here nor in `skipped_ids` has been completed or rescued.
    pub renewed_ids: HashSet<i64>,
    /// They still exist, but a slow write had them locked.
    pub skipped_ids: HashSet<i64>,
    /// The cancelled jobs of each watched lease.
    pub cancelled_jobs: HashMap<i64, Vec<i64>>,
}

impl Database {
    pub async fn renew_leases(&self, due_ids: &[i64], watched_ids: &[i64], duration: Duration) -> Result<Renewal> {
        let call = Call::new("renew_leases").array(due_ids).array(watched_ids).arg(duration.as_millis());
        // The short timeout leaves time to retry on a new connection before the lease expires.
        self.fetch_value(call.with_timeout(duration / 4)).await
    }

    /// Records that a previously lost job is starting again. Returns false if the lease no longer exists.
    pub async fn record_job_start(&self, lease_id: i64, job_id: i64) -> Result<bool> {
        self.fetch_value(Call::new("record_job_start").arg(lease_id).arg(job_id)).await
    }
}
