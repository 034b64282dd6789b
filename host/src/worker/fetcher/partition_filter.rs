//! The partitions that this host may claim from.

use crate::worker::capacity::ServedPlugins;

pub struct PartitionFilter {
    /// Sorted. Empty for every queue.
    pub queues: Vec<String>,
    pub plugins: ServedPlugins,
    paused_queues: Vec<String>,
}

impl PartitionFilter {
    pub fn new(queues: Vec<String>) -> Self {
        Self { queues, plugins: ServedPlugins::default(), paused_queues: Vec::new() }
    }

    pub fn serves_queue(&self, queue: &str) -> bool {
        self.queues.is_empty() || self.queues.binary_search_by(|name| name.as_str().cmp(queue)).is_ok()
    }

    pub fn can_claim(&self, queue: &str, kind: &str) -> bool {
        self.serves_queue(queue)
            && self.plugins.get_plugin(kind).is_some()
            && !self.paused_queues.iter().any(|paused| paused == queue)
    }

    /// Returns whether a queue has been resumed. Its partitions were dropped, so a full scan must find them.
    pub fn set_paused_queues(&mut self, paused_queues: Vec<String>) -> bool {
        let previous = std::mem::replace(&mut self.paused_queues, paused_queues);
        previous.iter().any(|queue| !self.paused_queues.contains(queue))
    }
}
