//! Decides how much work fits on this host. It claims only what it will start within milliseconds.

mod circuit_breaker;
mod claim_budget;
mod cost_estimator;
mod served_plugin;
mod slots;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use claim_budget::Load;
pub use claim_budget::{Budget, ClaimBudget};
pub use served_plugin::{ServedPlugin, ServedPlugins};
use slots::Slots;
pub use slots::{SlotReservation, TenantUsage};
use tokio::sync::Notify;
use wasmill_sandbox::Sandbox;

use crate::monitoring::FloatGauge;

/// The work that one claim takes, per core. The next claim starts while this much is still queued.
const CLAIM_COST_PER_CORE_NS: u64 = 8_000_000;
/// Guests per core that may be stalled before only idle partitions get more. Timeouts are wall time,
/// so a host must not slow its jobs down by much.
const CONGESTED_GUESTS_PER_CORE: usize = 3;
const MAX_STALLED_GUESTS_PER_CORE: usize = 16;
/// Above this fraction of the memory budget, each tenant's own share is checked.
const HIGH_MEMORY_PRESSURE: f64 = 0.75;
const MAX_MEMORY_PRESSURE: f64 = 0.97;
const MAX_PENDING_COMPLETIONS: usize = 12_000;
const MAX_PENDING_COMPLETION_BYTES: usize = 64 << 20;

pub struct Capacity {
    pub core_count: usize,
    pub slots: Arc<Slots>,
    sandbox: Arc<Sandbox>,
    /// The time that cores will need to start the jobs in the ready queue.
    queued_cost_ns: AtomicU64,
    pending_request_count: AtomicUsize,
    /// These two include the batches in flight.
    pending_completion_count: AtomicUsize,
    pending_completion_bytes: AtomicUsize,
    is_renewal_failing: AtomicBool,
    freed: Arc<Notify>,
}

/// Counts a guest as waiting for the database until it is dropped.
pub struct PendingRequest<'a>(&'a Capacity);

impl Drop for PendingRequest<'_> {
    fn drop(&mut self) {
        self.0.pending_request_count.fetch_sub(1, Relaxed);
        self.0.freed.notify_one();
    }
}

impl Capacity {
    pub fn new(concurrency: usize, sandbox: Arc<Sandbox>, slots_used: FloatGauge) -> std::io::Result<Self> {
        let freed = Arc::new(Notify::new());
        Ok(Self {
            core_count: std::thread::available_parallelism()?.get().min(concurrency),
            slots: Arc::new(Slots::new(concurrency, freed.clone(), slots_used)),
            sandbox,
            queued_cost_ns: 0.into(),
            pending_request_count: 0.into(),
            pending_completion_count: 0.into(),
            pending_completion_bytes: 0.into(),
            is_renewal_failing: false.into(),
            freed,
        })
    }

    /// What the next claim may take.
    pub fn create_budget<'a>(&'a self, plugins: &'a ServedPlugins) -> ClaimBudget<'a> {
        let (stalled_count, memory_pressure) = (self.count_stalled_guests(), self.sandbox.get_memory_pressure());
        let is_full = self.queued_cost_ns.load(Relaxed) > self.get_claim_cost_ns()
            || stalled_count >= MAX_STALLED_GUESTS_PER_CORE * self.core_count
            || memory_pressure > MAX_MEMORY_PRESSURE
            || self.is_renewal_failing.load(Relaxed)
            || self.pending_completion_count.load(Relaxed) > MAX_PENDING_COMPLETIONS
            || self.pending_completion_bytes.load(Relaxed) > MAX_PENDING_COMPLETION_BYTES;
        let load = Load {
            available_ns: if is_full { 0 } else { self.get_claim_cost_ns() },
            core_count: self.core_count,
            is_congested: stalled_count >= CONGESTED_GUESTS_PER_CORE * self.core_count,
            is_memory_scarce: memory_pressure > HIGH_MEMORY_PRESSURE,
        };
        ClaimBudget::new(load, &self.slots, &self.sandbox, plugins)
    }

    fn get_claim_cost_ns(&self) -> u64 {
        CLAIM_COST_PER_CORE_NS * self.core_count as u64
    }

    /// Guests that wait for a core or for the database.
    pub fn count_stalled_guests(&self) -> usize {
        self.sandbox.count_runnable_guests() + self.pending_request_count.load(Relaxed)
    }

    pub fn count_slow_jobs(&self) -> usize {
        self.slots.count_reservations()
    }

    pub fn has_queued_jobs(&self) -> bool {
        self.queued_cost_ns.load(Relaxed) > 0
    }

    pub fn add_queued_cost(&self, cost_ns: u64) {
        self.queued_cost_ns.fetch_add(cost_ns, Relaxed);
    }

    pub fn remove_queued_cost(&self, cost_ns: u64) {
        let previous_ns = self.queued_cost_ns.fetch_sub(cost_ns, Relaxed);
        if (previous_ns - cost_ns..previous_ns).contains(&self.get_claim_cost_ns()) {
            self.freed.notify_one();
        }
    }

    pub fn track_request(&self) -> PendingRequest<'_> {
        self.pending_request_count.fetch_add(1, Relaxed);
        PendingRequest(self)
    }

    pub fn add_pending_completion(&self, byte_count: usize) {
        self.pending_completion_count.fetch_add(1, Relaxed);
        self.pending_completion_bytes.fetch_add(byte_count, Relaxed);
    }

    pub fn remove_pending_completions(&self, count: usize, byte_count: usize) {
        self.pending_completion_count.fetch_sub(count, Relaxed);
        self.pending_completion_bytes.fetch_sub(byte_count, Relaxed);
        self.freed.notify_one();
    }

    /// While renewals fail the host claims nothing, since it could not keep the jobs.
    pub fn set_renewal_failing(&self, is_failing: bool) {
        self.is_renewal_failing.store(is_failing, Relaxed);
    }

    /// Completes when more work may fit. Cores and memory become free without this notification.
    pub async fn wait_until_freed(&self) {
        self.freed.notified().await;
    }

    pub async fn wait_until_completions_recorded(&self) {
        while self.pending_completion_count.load(Relaxed) > 0 {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }
}
