//! Hands the result of a claim to the other services.

use std::sync::Arc;
use std::time::{Duration, Instant};

use wasmill_queue::{Clock, DueMaintenance, MaintenanceTask, PartitionClaim, PartitionQuota};

use crate::worker::capacity::{Capacity, ServedPlugins};
use crate::worker::job_source::JobSource;
use crate::worker::lease::LeaseSet;
use crate::worker::ready_queue::{ClaimGroup, ReadyJob, ReadyQueue};

/// For each claim, since inserting a sparse job searches the ready queue.
const MAX_SPARSE_JOBS: usize = 8;

pub struct Dispatcher {
    source: Arc<JobSource>,
    leases: Arc<LeaseSet>,
    ready_queue: Arc<ReadyQueue>,
    capacity: Arc<Capacity>,
}

impl Dispatcher {
    pub fn new(
        source: Arc<JobSource>,
        leases: Arc<LeaseSet>,
        ready_queue: Arc<ReadyQueue>,
        capacity: Arc<Capacity>,
    ) -> Self {
        Self { source, leases, ready_queue, capacity }
    }

    pub(super) fn get_clock(&self) -> &Clock {
        &self.source.clock
    }

    pub(super) fn get_lease_duration(&self) -> Duration {
        self.leases.lease_duration
    }

    pub(super) fn dispatch_jobs(
        &self,
        lease_id: i64,
        sent_at: Instant,
        claims: Vec<PartitionClaim>,
        quotas: &[PartitionQuota],
        plugins: &ServedPlugins,
    ) {
        let (lease, slots) = (self.leases.add_lease(lease_id, sent_at), &self.capacity.slots);
        let (mut batch, mut sparse_jobs) = (Vec::new(), Vec::new());
        for claim in claims {
            let PartitionQuota { partition, job_count, .. } = &quotas[claim.quota_index];
            let Some(plugin) = plugins.get_plugin(&partition.kind) else {
                claim.jobs.iter().for_each(|job| self.source.completions.release_job(job.id, &lease));
                continue;
            };
            let is_slow = !plugin.cost.is_quick();
            let group = Arc::new(ClaimGroup {
                partition: partition.clone(),
                lease: lease.clone(),
                plugin: plugin.clone(),
                tenant_usage: slots.get_tenant_usage(&partition.tenant),
                source: self.source.clone(),
                cost_ns: plugin.cost.get_cost_ns(),
            });
            let is_sparse = claim.taken_count == 1 && *job_count > 1 && sparse_jobs.len() < MAX_SPARSE_JOBS;
            let destination = if is_sparse { &mut sparse_jobs } else { &mut batch };
            destination.extend(claim.jobs.into_iter().map(|job| ReadyJob {
                job,
                group: group.clone(),
                reservation: is_slow.then(|| slots.reserve_slot(partition)),
            }));
        }
        self.ready_queue.push_jobs(batch, sparse_jobs);
    }

    pub(super) fn request_maintenance(&self, admission_delay: Duration, due: Option<DueMaintenance>) {
        let maintenance = &self.source.maintenance;
        maintenance.request_task(MaintenanceTask::Admit, admission_delay);
        if let Some(DueMaintenance { tasks, next_promotion_ms }) = due {
            maintenance.request_task(MaintenanceTask::Promote, Duration::from_millis(next_promotion_ms));
            tasks.into_iter().for_each(|task| maintenance.request_task(task, Duration::ZERO));
        }
    }
}
