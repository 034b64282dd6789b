//! The state that all plugins of a process share: the engine, its instance pool and the memory budget.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use bytesize::ByteSize;
use wasmtime::component::Linker;
use wasmtime::{Enabled, Engine, PoolingAllocationConfig};

use crate::compile::{Layout, create_engine_config};
use crate::guest::create_linker;
use crate::guest::script::create_script_linker;
use crate::guest::state::Guest;
use crate::instance_cache::{InstanceCache, MAX_IDLE_INSTANCES};
use crate::memory::{MemoryBudget, TenantMemory};
use crate::preempt::Preemption;

#[derive(Clone, Copy, Debug)]
pub struct SandboxConfig {
    /// The maximum number of concurrent attempts.
    pub max_instances: u32,
    /// For all guests together.
    pub memory_budget: ByteSize,
    /// Unused pool slots that keep their plugin's memory image mapped. Mapping another plugin's image costs as
    /// much as ten short jobs.
    pub warm_slots: u32,
}

pub struct Sandbox {
    pub(crate) engine: Engine,
    pub(crate) linker: Linker<Guest>,
    pub(crate) script_linker: wasmtime::Linker<Guest>,
    pub(crate) process: Arc<ProcessState>,
    layout: Layout,
}

pub(crate) struct ProcessState {
    pub budget: Arc<MemoryBudget>,
    pub preemption: Arc<Preemption>,
    pub instance_cache: InstanceCache,
}

impl Sandbox {
    pub fn new(config: SandboxConfig) -> anyhow::Result<Self> {
        let pool = create_pool_config(config.max_instances + MAX_IDLE_INSTANCES as u32, config.warm_slots);
        let (engine, layout) = match Engine::new(create_engine_config(Layout::Pooled).allocation_strategy(pool)) {
            Ok(engine) => (engine, Layout::Pooled),
            Err(error) => {
                tracing::warn!(
                    "cannot reserve address space for {} pooled instances, so jobs will start more slowly. Raise \
                     `ulimit -v`, or lower --concurrency ({})",
                    config.max_instances,
                    error.root_cause()
                );
                (Engine::new(&create_engine_config(Layout::Compact))?, Layout::Compact)
            }
        };
        let (linker, script_linker) = (create_linker(&engine)?, create_script_linker(&engine)?);
        let process = Arc::new(ProcessState {
            budget: Arc::new(MemoryBudget::new(config.memory_budget)),
            preemption: Preemption::start_ticker(&engine)?,
            instance_cache: InstanceCache::default(),
        });
        Ok(Self { engine, linker, script_linker, process, layout })
    }

    pub fn get_layout(&self) -> Layout {
        self.layout
    }

    /// Returns a hash that differs between sandboxes that cannot load each other's machine code.
    pub fn get_code_format(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.engine.precompile_compatibility_hash().hash(&mut hasher);
        hasher.finish()
    }

    /// Counts the guests that were preempted and are waiting for their next time slice.
    pub fn count_runnable_guests(&self) -> usize {
        self.process.preemption.count_runnable_guests()
    }

    /// Returns the fraction of the memory budget that is in use, from 0 to 1.
    pub fn get_memory_pressure(&self) -> f64 {
        self.process.budget.get_pressure()
    }

    /// Whether `tenant` is far enough below its share of the memory budget to start another job.
    pub fn has_memory_for(&self, tenant: &TenantMemory) -> bool {
        self.process.budget.has_memory_for(tenant)
    }

    /// Frees the cached instances that have been idle for a minute.
    pub fn evict_idle_instances(&self) {
        self.process.instance_cache.evict_expired();
    }
}

fn create_pool_config(instance_count: u32, warm_slots: u32) -> PoolingAllocationConfig {
    const MAX_MEMORIES: u32 = 16;
    const MAX_TABLES: u32 = 64;
    const MAX_CORE_INSTANCES: u32 = 256;
    // Without pagemap_scan, every resident page is reset after each job, even if it is not dirty.
    let resident_bytes = if PoolingAllocationConfig::is_pagemap_scan_available() { 1 << 20 } else { 0 };
    let mut pool = PoolingAllocationConfig::new();
    // Nearly every component has one memory and two or three tables. When larger ones exhaust the
    // slots, attempts are released and run later.
    pool.total_component_instances(instance_count)
        .total_stacks(instance_count)
        .total_memories(instance_count + instance_count / 4 + MAX_MEMORIES)
        .total_tables(instance_count * 3 + MAX_TABLES)
        .total_core_instances(instance_count * MAX_CORE_INSTANCES)
        .max_memories_per_component(MAX_MEMORIES)
        .max_memories_per_module(4)
        .max_tables_per_component(MAX_TABLES)
        .max_tables_per_module(4)
        .max_core_instances_per_component(MAX_CORE_INSTANCES)
        .max_core_instance_size(8 << 20)
        .max_component_instance_size(16 << 20)
        .table_elements(200_000)
        .max_unused_warm_slots(warm_slots)
        .pagemap_scan(Enabled::Auto)
        .linear_memory_keep_resident(resident_bytes)
        .table_keep_resident(if resident_bytes > 0 { 64 << 10 } else { 4096 });
    pool
}
