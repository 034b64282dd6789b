//! What one claim may take, and how much of that each partition gets.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use wasmill_queue::Partition;
use wasmill_sandbox::Sandbox;

use super::served_plugin::ServedPlugins;
use super::slots::Slots;

/// One partition's turn covers many quick jobs, so that the index is not searched for each one.
const TURN_COST_NS: u64 = 1_000_000;
const MAX_CLAIM_SIZE: usize = 4000;

pub trait Budget {
    fn is_exhausted(&self) -> bool;
    /// Allocates one turn of at most `requested_count` jobs, and returns how many.
    fn allocate(&mut self, partition: &Arc<Partition>, requested_count: usize) -> usize;
}

pub(super) struct Load {
    pub available_ns: u64,
    pub core_count: usize,
    pub is_congested: bool,
    pub is_memory_scarce: bool,
}

pub struct ClaimBudget<'a> {
    load: Load,
    slots: &'a Slots,
    sandbox: &'a Sandbox,
    plugins: &'a ServedPlugins,
    remaining_jobs: usize,
    remaining_slots: usize,
    allocated_partitions: HashSet<Arc<Partition>>,
    allocated_slots_by_tenant: HashMap<Arc<str>, usize>,
}

impl<'a> ClaimBudget<'a> {
    pub(super) fn new(load: Load, slots: &'a Slots, sandbox: &'a Sandbox, plugins: &'a ServedPlugins) -> Self {
        Self {
            load,
            slots,
            sandbox,
            plugins,
            remaining_jobs: MAX_CLAIM_SIZE,
            remaining_slots: slots.slot_count.saturating_sub(slots.count_reservations()),
            allocated_partitions: HashSet::new(),
            allocated_slots_by_tenant: HashMap::new(),
        }
    }

    /// How many jobs fit, whichever partition they turn out to have.
    pub fn get_speculative_limit(&self) -> usize {
        if self.load.available_ns == 0 || self.load.is_congested || self.load.is_memory_scarce {
            0
        } else {
            self.remaining_slots.saturating_sub(self.slots.count_withheld_slots()).min(self.load.core_count.max(2))
        }
    }

    fn has_memory_for(&self, tenant: &str) -> bool {
        !self.load.is_memory_scarce
            || self.slots.tenants.lock().get(tenant).is_none_or(|usage| self.sandbox.has_memory_for(&usage.memory))
    }
}

impl Budget for ClaimBudget<'_> {
    fn is_exhausted(&self) -> bool {
        self.load.available_ns == 0 || self.remaining_jobs == 0 || self.remaining_slots == 0
    }

    fn allocate(&mut self, partition: &Arc<Partition>, requested_count: usize) -> usize {
        let Some(plugin) = self.plugins.get_plugin(&partition.kind) else { return 0 };
        let tenant = &partition.tenant;
        if !plugin.accepts_jobs() || !self.has_memory_for(tenant) {
            return 0;
        }
        let (cost_ns, is_quick) = (plugin.cost.get_cost_ns(), plugin.cost.is_quick());
        let reservations = self.slots.reservations.lock();
        if self.load.is_congested
            && (reservations.by_partition.contains_key(partition)
                || !is_quick && !self.allocated_partitions.insert(partition.clone()))
        {
            return 0;
        }
        let tenant_slot_count: usize = [&reservations.by_tenant, &self.allocated_slots_by_tenant]
            .iter()
            .filter_map(|counts| counts.get(tenant))
            .sum();
        if !tenant.is_empty() && tenant_slot_count + self.slots.count_withheld_slots() >= self.slots.slot_count {
            return 0;
        }
        let job_count = if is_quick {
            (TURN_COST_NS.div_ceil(cost_ns) as usize).min(requested_count).min(self.remaining_jobs)
        } else {
            self.remaining_slots -= 1;
            *self.allocated_slots_by_tenant.entry(tenant.clone()).or_default() += 1;
            1
        };
        self.remaining_jobs -= job_count;
        self.load.available_ns = self.load.available_ns.saturating_sub(cost_ns * job_count as u64);
        job_count
    }
}
