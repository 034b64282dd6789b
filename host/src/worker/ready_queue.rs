//! The jobs that are claimed and about to start.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;
use wasmill_queue::{ClaimedJob, Partition};

use super::capacity::{Capacity, ServedPlugin, SlotReservation, TenantUsage};
use super::job_source::JobSource;
use super::lease::Lease;

/// What the jobs of one partition in one claim share.
pub struct ClaimGroup {
    pub partition: Arc<Partition>,
    pub lease: Arc<Lease>,
    pub plugin: Arc<ServedPlugin>,
    pub tenant_usage: Arc<TenantUsage>,
    pub source: Arc<JobSource>,
    /// The estimate for each job, at the time of the claim.
    pub cost_ns: u64,
}

impl ClaimGroup {
    pub fn release_job(&self, job_id: i64) {
        self.source.completions.release_job(job_id, &self.lease);
    }
}

pub struct ReadyJob {
    pub job: ClaimedJob,
    pub group: Arc<ClaimGroup>,
    /// Present if its plugin is known to be slow.
    pub reservation: Option<SlotReservation>,
}

pub struct ReadyQueue {
    jobs: Mutex<VecDeque<ReadyJob>>,
    capacity: Arc<Capacity>,
    executor_wakeup: Notify,
    reaper_wakeup: Notify,
}

impl ReadyQueue {
    pub fn new(capacity: Arc<Capacity>) -> Self {
        Self { jobs: Mutex::default(), capacity, executor_wakeup: Notify::new(), reaper_wakeup: Notify::new() }
    }

    /// A sparse job was the only ready job of its partition. It does not wait for other tenants' backlogs.
    pub fn push_jobs(&self, batch: Vec<ReadyJob>, sparse_jobs: Vec<ReadyJob>) {
        self.capacity.add_queued_cost(batch.iter().chain(&sparse_jobs).map(|job| job.group.cost_ns).sum());
        let mut jobs = self.jobs.lock();
        jobs.extend(batch);
        for sparse_job in sparse_jobs {
            let Partition { priority, tenant, .. } = &*sparse_job.group.partition;
            let precedes = |other: &ReadyJob| {
                other.group.partition.priority > *priority || other.group.partition.tenant == *tenant
            };
            let index = jobs.iter().rposition(precedes).map_or(0, |last_index| last_index + 1);
            jobs.insert(index, sparse_job);
        }
        drop(jobs);
        self.executor_wakeup.notify_one();
        self.reaper_wakeup.notify_one();
    }

    pub fn pop_job(&self) -> Option<ReadyJob> {
        let job = self.jobs.lock().pop_front()?;
        self.capacity.remove_queued_cost(job.group.cost_ns);
        Some(job)
    }

    /// For the executor's threads. Each wakes the next only if there is a job for it.
    pub async fn wait_for_job(&self) {
        self.executor_wakeup.notified().await;
        if self.jobs.lock().len() > 1 {
            self.executor_wakeup.notify_one();
        }
    }

    /// For the reaper.
    pub async fn wait_until_not_empty(&self) {
        if self.jobs.lock().is_empty() {
            self.reaper_wakeup.notified().await;
        }
    }

    /// Returns the jobs that have waited at least `min_age` to the database, where another host can claim them.
    pub fn release_jobs(&self, min_age: Duration) {
        let mut jobs = self.jobs.lock();
        let now = Instant::now();
        let is_stale = |job: &ReadyJob| now - job.group.lease.claimed_at >= min_age;
        if !jobs.iter().any(is_stale) {
            return;
        }
        let (stale, fresh): (VecDeque<_>, _) = jobs.drain(..).partition(is_stale);
        *jobs = fresh;
        drop(jobs);
        for ReadyJob { job, group, .. } in stale {
            self.capacity.remove_queued_cost(group.cost_ns);
            group.release_job(job.id);
        }
    }
}
