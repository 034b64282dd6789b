//! One slot for each attempt that may run at once, and each tenant's share of them.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};
use wasmill_queue::Partition;
use wasmill_sandbox::TenantMemory;

use crate::monitoring::FloatGauge;

pub struct Slots {
    pub(super) slot_count: usize,
    permits: Semaphore,
    /// Only slow jobs have a reservation, so a quick job takes no lock.
    pub(super) reservations: Mutex<Reservations>,
    /// A claim looks a tenant up once, so its jobs take no lock.
    pub(super) tenants: Mutex<HashMap<Arc<str>, Arc<TenantUsage>>>,
    freed: Arc<Notify>,
    reservation_gauge: FloatGauge,
}

#[derive(Default)]
pub(super) struct Reservations {
    pub total: usize,
    pub by_tenant: HashMap<Arc<str>, usize>,
    pub by_partition: HashMap<Arc<Partition>, usize>,
}

#[derive(Default)]
pub struct TenantUsage {
    pub memory: TenantMemory,
    running_count: AtomicUsize,
}

/// Counts a slow job, from its claim or its first suspension until it is dropped.
pub struct SlotReservation {
    slots: Arc<Slots>,
    partition: Arc<Partition>,
}

/// Counts one running job of a tenant until it is dropped.
pub struct TenantSlot(Arc<TenantUsage>);

/// The slot of a job that has its own task.
pub struct OwnedSlot(Arc<Slots>);

impl Slots {
    pub(super) fn new(slot_count: usize, freed: Arc<Notify>, reservation_gauge: FloatGauge) -> Self {
        let (reservations, tenants) = Default::default();
        Self { slot_count, permits: Semaphore::new(slot_count), reservations, tenants, freed, reservation_gauge }
    }

    /// No single tenant may take these, so that another's job can always start.
    pub(super) fn count_withheld_slots(&self) -> usize {
        self.slot_count.div_ceil(8).min(self.slot_count - 1)
    }

    pub(super) fn count_reservations(&self) -> usize {
        self.reservations.lock().total
    }

    pub async fn acquire_slot(&self) -> SemaphorePermit<'_> {
        self.permits.acquire().await.expect("the semaphore is never closed")
    }

    /// Only a job that suspends pays for the reference count.
    pub fn convert_to_owned(self: &Arc<Self>, slot: SemaphorePermit<'_>) -> OwnedSlot {
        slot.forget();
        OwnedSlot(self.clone())
    }

    pub async fn wait_until_all_free(&self) {
        let _ = self.permits.acquire_many(self.slot_count as u32).await;
    }

    pub fn reserve_slot(self: &Arc<Self>, partition: &Arc<Partition>) -> SlotReservation {
        let mut reservations = self.reservations.lock();
        reservations.total += 1;
        *reservations.by_tenant.entry(partition.tenant.clone()).or_default() += 1;
        *reservations.by_partition.entry(partition.clone()).or_default() += 1;
        self.reservation_gauge.set(reservations.total as f64);
        SlotReservation { slots: self.clone(), partition: partition.clone() }
    }

    pub fn get_tenant_usage(&self, tenant: &Arc<str>) -> Arc<TenantUsage> {
        self.tenants.lock().entry(tenant.clone()).or_default().clone()
    }

    pub fn remove_idle_tenants(&self) {
        self.tenants.lock().retain(|_, usage| Arc::strong_count(usage) > 1 || !usage.memory.is_empty());
    }

    /// A claim checks a tenant's share only for plugins that are known to be slow, so each start checks it again.
    /// Returns `None` if the tenant's slow jobs hold all of it.
    pub async fn acquire_tenant_slot(&self, tenant: &str, usage: &Arc<TenantUsage>) -> Option<TenantSlot> {
        let max_count = self.slot_count - if tenant.is_empty() { 0 } else { self.count_withheld_slots() };
        while usage
            .running_count
            .try_update(Relaxed, Relaxed, |count| (count < max_count).then_some(count + 1))
            .is_err()
        {
            if self.reservations.lock().by_tenant.get(tenant).is_some_and(|count| *count >= max_count) {
                return None;
            }
            // Some of its jobs are in their first poll, which ends soon.
            tokio::task::yield_now().await;
        }
        Some(TenantSlot(usage.clone()))
    }
}

impl Drop for SlotReservation {
    fn drop(&mut self) {
        let mut reservations = self.slots.reservations.lock();
        reservations.total -= 1;
        decrement_count(&mut reservations.by_tenant, &self.partition.tenant);
        decrement_count(&mut reservations.by_partition, &self.partition);
        self.slots.reservation_gauge.set(reservations.total as f64);
        self.slots.freed.notify_one();
    }
}

impl Drop for TenantSlot {
    fn drop(&mut self) {
        self.0.running_count.fetch_sub(1, Relaxed);
    }
}

impl Drop for OwnedSlot {
    fn drop(&mut self) {
        self.0.permits.add_permits(1);
    }
}

fn decrement_count<K: Eq + Hash>(counts: &mut HashMap<K, usize>, key: &K) {
    match counts.get_mut(key) {
        Some(count) if *count > 1 => *count -= 1,
        _ => drop(counts.remove(key)),
    }
}
