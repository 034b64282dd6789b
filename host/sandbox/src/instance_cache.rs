//! Keeps idle instances between jobs, for plugins that set `reuse` and for scripts that are restored to their snapshot.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wasmtime::Store;

use crate::capabilities::context::PluginState;
use crate::guest::code::Exports;
use crate::guest::state::Guest;

/// For all plugins together. The pool has this many slots in addition to those for running attempts.
pub(crate) const MAX_IDLE_INSTANCES: usize = 64;
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Instance {
    pub store: Store<Guest>,
    /// `None` until the first call instantiates the plugin.
    pub exports: Option<Exports>,
    /// The size of its memory and tables while it is restored and idle, when no meter counts them.
    pub restored_bytes: u64,
    /// The thread that last restored it.
    pub thread_id: Option<ThreadId>,
}

#[derive(Default)]
pub(crate) struct InstanceCache {
    /// Each instance with the time at which it became idle, oldest first.
    entries: Mutex<VecDeque<(Instance, Instant)>>,
}

impl InstanceCache {
    /// Removes the most recently used instance of this `plugin` version and `tenant`.
    pub fn take_instance(
        &self,
        plugin: &Arc<PluginState>,
        tenant: Option<&str>,
        memory_limit: u64,
    ) -> Option<Instance> {
        let mut entries = self.entries.lock();
        let index = entries.iter().rposition(|(instance, _)| {
            let guest = instance.store.data();
            Arc::ptr_eq(&guest.context.plugin, plugin)
                && guest.context.job.tenant.as_deref() == tenant
                // Memory that earlier jobs allocated must not cause this job to exceed `memory_limit`.
                && guest.meter.used_bytes <= memory_limit / 2
        })?;
        entries.remove(index).map(|(instance, _)| instance)
    }

    /// Removes a restored instance of this `plugin` version, which any tenant may use. It prefers one that this thread
    /// restored, whose pages are probably in this core's cache.
    pub fn take_restored_instance(&self, plugin: &Arc<PluginState>) -> Option<Instance> {
        let thread_id = Some(thread::current().id());
        let mut entries = self.entries.lock();
        let has_plugin = |(instance, _): &(Instance, _)| Arc::ptr_eq(&instance.store.data().context.plugin, plugin);
        let local_index = entries.iter().rposition(|entry| entry.0.thread_id == thread_id && has_plugin(entry));
        let index = local_index.or_else(|| entries.iter().rposition(has_plugin))?;
        entries.remove(index).map(|(instance, _)| instance)
    }

    pub fn insert_instance(&self, instance: Instance, idle_since: Instant) {
        let mut entries = self.entries.lock();
        let evicted = (entries.len() == MAX_IDLE_INSTANCES).then(|| entries.pop_front());
        entries.push_back((instance, idle_since));
        // Releases the lock before the slower deallocation.
        drop((entries, evicted));
    }

    pub fn evict_expired(&self) {
        self.entries.lock().retain(|(_, idle_since)| idle_since.elapsed() < IDLE_TIMEOUT);
    }

    pub fn evict_all(&self) {
        self.entries.lock().clear();
    }
}
