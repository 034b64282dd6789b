//! The leases that this host holds, through which a running job learns that it must stop.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use crate::attempt::Interruption;

/// The heartbeat renews it for as long as any reference to it exists.
pub struct Lease {
    pub id: i64,
    pub claimed_at: Instant,
    status: watch::Sender<LeaseStatus>,
}

struct LeaseStatus {
    /// It precedes the database's expiry, so guests stop before another host can take their jobs.
    deadline: Instant,
    cancelled_ids: HashSet<i64>,
}

impl LeaseStatus {
    fn get_interruption(&self, job_id: i64) -> Option<Interruption> {
        if self.cancelled_ids.contains(&job_id) {
            Some(Interruption::Cancelled)
        } else {
            (Instant::now() >= self.deadline).then_some(Interruption::LeaseLost)
        }
    }
}

impl Lease {
    pub fn can_run_job(&self, job_id: i64) -> bool {
        self.status.borrow().get_interruption(job_id).is_none()
    }

    pub async fn wait_for_interruption(&self, job_id: i64) -> Interruption {
        let mut receiver = self.status.subscribe();
        loop {
            let deadline = {
                let status = receiver.borrow_and_update();
                if let Some(interruption) = status.get_interruption(job_id) {
                    return interruption;
                }
                status.deadline
            };
            let _ = tokio::time::timeout_at(deadline.into(), receiver.changed()).await;
        }
    }

    pub fn get_deadline(&self) -> Instant {
        self.status.borrow().deadline
    }

    pub fn set_deadline(&self, deadline: Instant) {
        self.status.send_modify(|status| status.deadline = deadline);
    }

    pub fn cancel_jobs(&self, job_ids: &[i64]) {
        self.status.send_modify(|status| status.cancelled_ids.extend(job_ids));
    }
}

pub struct LeaseSet {
    pub lease_duration: Duration,
    leases: Mutex<Vec<Weak<Lease>>>,
    added: Notify,
}

impl LeaseSet {
    pub fn new(lease_duration: Duration) -> Self {
        Self { lease_duration, leases: Mutex::default(), added: Notify::new() }
    }

    /// `sent_at` is when the claim or renewal was sent, which is before the database computed the expiry.
    pub fn compute_deadline(&self, sent_at: Instant) -> Instant {
        sent_at + self.lease_duration * 9 / 10
    }

    pub fn add_lease(&self, id: i64, sent_at: Instant) -> Arc<Lease> {
        let status = LeaseStatus { deadline: self.compute_deadline(sent_at), cancelled_ids: HashSet::new() };
        let lease = Arc::new(Lease { id, claimed_at: Instant::now(), status: watch::Sender::new(status) });
        self.leases.lock().push(Arc::downgrade(&lease));
        self.added.notify_one();
        lease
    }

    pub fn list_leases(&self) -> Vec<Arc<Lease>> {
        let mut leases = self.leases.lock();
        leases.retain(|lease| lease.strong_count() > 0);
        leases.iter().filter_map(Weak::upgrade).collect()
    }

    pub async fn wait_for_lease(&self) {
        if self.list_leases().is_empty() {
            self.added.notified().await;
        }
    }
}
