//! Renews this host's leases, and passes cancellations on to their jobs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use wasmill_queue::Database;

use super::capacity::Capacity;
use super::lease::{Lease, LeaseSet};
use super::retry::Retry;
use crate::logging::LogEvent;
use crate::monitoring::Failures;

/// Also how soon a running job learns that it is cancelled.
const CHECK_INTERVAL: Duration = Duration::from_millis(200);

pub struct Heartbeat {
    database: Database,
    leases: Arc<LeaseSet>,
    capacity: Arc<Capacity>,
    retry: Retry,
}

impl Heartbeat {
    pub fn new(database: &Database, leases: Arc<LeaseSet>, capacity: Arc<Capacity>, failures: Arc<Failures>) -> Self {
        // A connection limit of its own, so that a renewal never queues behind other calls.
        Self {
            database: database.with_separate_limit(1),
            leases,
            capacity,
            retry: Retry::new("renew leases", failures),
        }
    }

    pub async fn run(mut self) {
        loop {
            if !self.retry.is_failing() {
                self.leases.wait_for_lease().await;
            }
            tokio::time::sleep(CHECK_INTERVAL).await;
            let retry_delay = match self.renew_leases().await {
                Ok(()) => {
                    self.retry.record_success();
                    None
                }
                Err(error) => Some(self.retry.record_failure(&error)),
            };
            self.capacity.set_renewal_failing(self.retry.is_failing());
            if let Some(delay) = retry_delay {
                tokio::time::sleep(delay).await;
            }
        }
    }

    async fn renew_leases(&self) -> wasmill_queue::Result<()> {
        let (sent_at, duration) = (Instant::now(), self.leases.lease_duration);
        let mut leases = self.leases.list_leases();
        leases.retain(|lease| sent_at - lease.claimed_at >= CHECK_INTERVAL);
        // After failures, an empty call finds out whether renewals work again.
        if leases.is_empty() && !self.retry.is_failing() {
            return Ok(());
        }
        let deadline = self.leases.compute_deadline(sent_at);
        let due: Vec<&Arc<Lease>> =
            leases.iter().filter(|lease| lease.get_deadline() + duration / 8 < deadline).collect();
        let due_ids: Vec<i64> = due.iter().map(|lease| lease.id).collect();
        let all_ids: Vec<i64> = leases.iter().map(|lease| lease.id).collect();

        let renewal = self.database.renew_leases(&due_ids, &all_ids, duration).await?;

        for lease in due.into_iter().filter(|lease| !renewal.skipped_ids.contains(&lease.id)) {
            lease.set_deadline(if renewal.renewed_ids.contains(&lease.id) { deadline } else { sent_at });
        }
        for lease in &leases {
            if let Some(job_ids) = renewal.cancelled_jobs.get(&lease.id) {
                lease.cancel_jobs(job_ids);
            }
        }
        tracing::debug!(event = ?LogEvent::LeasesChecked, renewed_count = renewal.renewed_ids.len(), "checked leases");
        Ok(())
    }
}
