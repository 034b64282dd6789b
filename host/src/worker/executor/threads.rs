//! The guest threads, and the loop with which each of them starts jobs.

use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::job::JobRunner;
use crate::monitoring::Failures;
use crate::worker::ready_queue::{ReadyJob, ReadyQueue};

/// As long as a guest's time slice, so that quick jobs get a fair share beside CPU-bound ones.
const TIME_SLICE: Duration = Duration::from_millis(4);
/// What args cost their claim. Counting it keeps claims short when args are large.
const TRANSFER_COST_PER_BYTE: Duration = Duration::from_nanos(2);
/// Assumed for args that are loaded later. Their job's first poll only requests them, and must not appear free.
const ASSUMED_LARGE_ARGS_BYTES: usize = 512 << 10;

pub struct GuestThreads {
    runtime: Option<Runtime>,
    start_loops: JoinSet<()>,
}

impl GuestThreads {
    pub fn start(
        runner: JobRunner,
        ready_queue: &Arc<ReadyQueue>,
        failures: &Arc<Failures>,
        stop_starting: &CancellationToken,
    ) -> std::io::Result<Self> {
        let mut builder = Builder::new_multi_thread();
        // One poll can last a whole time slice, so timers and wake-ups are checked far more often than by default.
        builder.worker_threads(runner.capacity.core_count).event_interval(4).global_queue_interval(2);
        let runtime = builder.thread_name("guest").enable_all().build()?;
        let mut start_loops = JoinSet::new();
        for _ in 0..runner.capacity.core_count {
            let (runner, ready_queue, stop) = (runner.clone(), ready_queue.clone(), stop_starting.clone());
            // Each loop has its own `Arc`, so that the threads do not contend for its reference count.
            let create_loop = move || {
                let start_loop = start_jobs(Arc::new(runner.clone()), ready_queue.clone());
                let start_loop = stop.clone().run_until_cancelled_owned(start_loop);
                async { _ = start_loop.await }
            };
            start_loops.spawn_on(restart_on_panic(failures.clone(), create_loop), runtime.handle());
        }
        Ok(Self { runtime: Some(runtime), start_loops })
    }

    /// A loop that ends because of `stop_starting` is no failure.
    pub async fn wait_for_failure(&mut self) {
        while let Some(result) = self.start_loops.join_next().await {
            if result.is_err() {
                return;
            }
        }
        std::future::pending().await
    }
}

impl Drop for GuestThreads {
    fn drop(&mut self) {
        // A runtime's own `drop` blocks, and so panics on an async thread.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// A job's first poll runs inside the loop, so exiting on a panic would let one job stop every host.
/// That job's lease expires, and it is recorded as lost.
async fn restart_on_panic<Loop>(failures: Arc<Failures>, create_loop: impl Fn() -> Loop)
where
    Loop: Future<Output = ()> + Send + 'static,
{
    while let Err(error) = tokio::spawn(create_loop()).await
        && error.is_panic()
    {
        tracing::error!("restarting a loop that starts jobs, because it panicked");
        failures.set_temporarily("start jobs without a panic", "the host's stderr has the details");
    }
}

/// Polls each job once. Most finish in that poll, and never need a task of their own.
async fn start_jobs(runner: Arc<JobRunner>, ready_queue: Arc<ReadyQueue>) {
    let slots = &runner.capacity.slots;
    let mut slice_started_at = Instant::now();
    loop {
        let slot = slots.acquire_slot().await;
        let Some(ReadyJob { job, group, reservation }) = ready_queue.pop_job() else {
            drop(slot);
            ready_queue.wait_for_job().await;
            slice_started_at = Instant::now();
            continue;
        };
        let Some(tenant_slot) = slots.acquire_tenant_slot(&group.partition.tenant, &group.tenant_usage).await else {
            group.release_job(job.id);
            continue;
        };
        let transfer_cost =
            TRANSFER_COST_PER_BYTE * job.args.as_ref().map_or(ASSUMED_LARGE_ARGS_BYTES, String::len) as u32;
        let started_at = Instant::now();
        let mut attempt = Box::pin(runner.clone().run_job(job, group.clone()));
        let has_suspended =
            std::future::poll_fn(|context| Poll::Ready(attempt.as_mut().poll(context).is_pending())).await;
        let polled_at = Instant::now();
        group.plugin.cost.record_first_poll(polled_at - started_at + transfer_cost, has_suspended);
        if has_suspended {
            let reservation = reservation.unwrap_or_else(|| slots.reserve_slot(&group.partition));
            let slot = slots.convert_to_owned(slot);
            tokio::spawn(async move {
                attempt.await;
                drop((tenant_slot, slot, reservation));
            });
        } else {
            drop((tenant_slot, slot, reservation));
        }
        if polled_at - slice_started_at > TIME_SLICE {
            tokio::task::yield_now().await;
            slice_started_at = Instant::now();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[tokio::test]
    async fn a_loop_that_panics_is_restarted_and_reported() {
        let (failures, start_count) = (Arc::new(Failures::default()), Arc::new(AtomicUsize::new(0)));
        let create_loop = || {
            let start_count = start_count.clone();
            async move { assert!(start_count.fetch_add(1, Relaxed) >= 2, "an injected panic") }
        };
        restart_on_panic(failures.clone(), create_loop).await;
        assert_eq!((start_count.load(Relaxed), failures.list().len()), (3, 1));
    }
}
