//! Meters a guest's memories and tables against its own limit, its tenant's share and the host's budget.
//!
//! A page is counted when the guest grows its memory, because Wasmtime does not report its first access.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytesize::ByteSize;
use wasmtime::{ResourceLimiter, bail};

/// The maximum ratio of one tenant's memory to the free memory. A tenant can use 7/8 of what the other
/// tenants do not use, so memory remains for a new tenant.
const MAX_TENANT_TO_FREE_RATIO: u64 = 7;
/// Above this ratio, the tenant's next job would probably fail to allocate, so it is not started.
const ADMISSION_TENANT_TO_FREE_RATIO: u64 = 3;

/// The bytes that one tenant's guests hold.
#[derive(Clone, Default)]
pub struct TenantMemory(Arc<AtomicU64>);

impl TenantMemory {
    pub fn is_empty(&self) -> bool {
        self.0.load(Relaxed) == 0
    }
}

/// The memory of all guests, in bytes.
pub(crate) struct MemoryBudget {
    total_bytes: u64,
    used_bytes: AtomicU64,
}

impl MemoryBudget {
    pub fn new(total: ByteSize) -> Self {
        Self { total_bytes: total.as_u64(), used_bytes: AtomicU64::new(0) }
    }

    pub fn get_pressure(&self) -> f64 {
        self.used_bytes.load(Relaxed) as f64 / self.total_bytes as f64
    }

    pub fn has_memory_for(&self, tenant: &TenantMemory) -> bool {
        tenant.0.load(Relaxed) / ADMISSION_TENANT_TO_FREE_RATIO <= self.total_bytes - self.used_bytes.load(Relaxed)
    }

    /// `guest_bytes` is the guest's current usage. A tenant's only guest may use the whole budget.
    fn reserve_bytes(&self, bytes: u64, tenant: &TenantMemory, guest_bytes: u64) -> bool {
        let tenant_bytes = tenant.0.fetch_add(bytes, Relaxed);
        let minimum_free =
            if tenant_bytes == guest_bytes { 0 } else { (tenant_bytes + bytes) / MAX_TENANT_TO_FREE_RATIO };
        let add_bytes = |used_bytes| Some(used_bytes + bytes).filter(|sum| sum + minimum_free <= self.total_bytes);
        let is_reserved = self.used_bytes.try_update(Relaxed, Relaxed, add_bytes).is_ok();
        if !is_reserved {
            tenant.0.fetch_sub(bytes, Relaxed);
        }
        is_reserved
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum AllocationError {
    LimitExceeded,
    /// The guest alone would exceed the host's budget, which is this size.
    BudgetExceeded(ByteSize),
    /// The memory is in use by other guests.
    BudgetInUse,
}

/// The memory of one instance, in bytes.
pub(crate) struct MemoryMeter {
    budget: Arc<MemoryBudget>,
    tenant: TenantMemory,
    pub limit_bytes: u64,
    /// Memories never shrink, so this is also the peak.
    pub used_bytes: u64,
    /// Recorded here, because a trap's code does not distinguish a failed allocation from a panic.
    pub allocation_error: Option<AllocationError>,
}

impl MemoryMeter {
    pub fn new(budget: Arc<MemoryBudget>, tenant: TenantMemory, limit: ByteSize) -> Self {
        Self { budget, tenant, limit_bytes: limit.as_u64(), used_bytes: 0, allocation_error: None }
    }

    /// Counts the memory that an existing instance already has. Returns false if it does not fit.
    pub fn adopt_memory(&mut self, bytes: u64) -> bool {
        let is_reserved = self.grow_by(bytes, true).is_ok();
        self.allocation_error = None;
        is_reserved
    }

    /// A denied allocation traps immediately, so that every language reports it in the same way.
    fn grow_by(&mut self, bytes: u64, is_within_declared_maximum: bool) -> wasmtime::Result<bool> {
        let requested_bytes = self.used_bytes.saturating_add(bytes);
        self.allocation_error = Some(if requested_bytes > self.limit_bytes {
            AllocationError::LimitExceeded
        } else if !is_within_declared_maximum {
            return Ok(false);
        } else if requested_bytes > self.budget.total_bytes {
            AllocationError::BudgetExceeded(ByteSize(self.budget.total_bytes))
        } else if self.budget.reserve_bytes(bytes, &self.tenant, self.used_bytes) {
            self.used_bytes = requested_bytes;
            return Ok(true);
        } else {
            AllocationError::BudgetInUse
        });
        bail!("memory allocation denied")
    }
}

impl Drop for MemoryMeter {
    fn drop(&mut self) {
        self.budget.used_bytes.fetch_sub(self.used_bytes, Relaxed);
        self.tenant.0.fetch_sub(self.used_bytes, Relaxed);
    }
}

impl ResourceLimiter for MemoryMeter {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.grow_by((desired - current) as u64, maximum.is_none_or(|maximum| desired <= maximum))
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        let bytes = (desired - current).saturating_mul(size_of::<usize>());
        self.grow_by(bytes as u64, maximum.is_none_or(|maximum| desired <= maximum))
    }
}
