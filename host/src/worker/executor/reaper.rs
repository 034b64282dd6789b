//! Releases what the executor has held unused for too long.

use std::time::Duration;

use wasmill_sandbox::Sandbox;

use crate::worker::capacity::Capacity;
use crate::worker::ready_queue::ReadyQueue;

/// After this, the estimate was wrong, and another host may start the job sooner.
const MAX_QUEUED_TIME: Duration = Duration::from_millis(200);
const EVICTION_INTERVAL: Duration = Duration::from_secs(1);

pub async fn release_stale_jobs(ready_queue: &ReadyQueue) {
    loop {
        ready_queue.wait_until_not_empty().await;
        tokio::time::sleep(MAX_QUEUED_TIME).await;
        ready_queue.release_jobs(MAX_QUEUED_TIME);
    }
}

pub async fn evict_idle_state(sandbox: &Sandbox, capacity: &Capacity) {
    loop {
        tokio::time::sleep(EVICTION_INTERVAL).await;
        sandbox.evict_idle_instances();
        capacity.slots.remove_idle_tenants();
    }
}
