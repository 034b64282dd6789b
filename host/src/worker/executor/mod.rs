//! Runs claimed jobs on the guest threads.

mod job;
mod job_journal;
mod reaper;
mod threads;

use std::sync::Arc;

use job::JobRunner;
use threads::GuestThreads;
use tokio_util::sync::CancellationToken;
use wasmill_sandbox::Sandbox;

use super::capacity::Capacity;
use super::ready_queue::ReadyQueue;
use crate::monitoring::Failures;

pub struct Executor {
    threads: GuestThreads,
    ready_queue: Arc<ReadyQueue>,
    capacity: Arc<Capacity>,
    sandbox: Arc<Sandbox>,
}

impl Executor {
    pub fn new(
        ready_queue: Arc<ReadyQueue>,
        capacity: Arc<Capacity>,
        sandbox: Arc<Sandbox>,
        failures: Arc<Failures>,
        stop_starting: CancellationToken,
        interrupt_guests: CancellationToken,
        logs_results: bool,
    ) -> std::io::Result<Self> {
        let runner = JobRunner { capacity: capacity.clone(), interrupt_guests, logs_results };
        let threads = GuestThreads::start(runner, &ready_queue, &failures, &stop_starting)?;
        Ok(Self { threads, ready_queue, capacity, sandbox })
    }

    /// The guest threads stop when this future is dropped.
    pub async fn run(mut self) {
        tokio::select! {
            () = self.threads.wait_for_failure() => {}
            () = reaper::release_stale_jobs(&self.ready_queue) => {}
            () = reaper::evict_idle_state(&self.sandbox, &self.capacity) => {}
        }
    }
}
