//! Many idle hosts on one queue.

use super::{LogEvent, Process, Project, Proxy};

pub struct Fleet {
    pub hosts: Vec<Process>,
    pub proxy: Proxy,
}

impl Fleet {
    /// The project needs a plugin `noop`.
    pub fn start(project: &Project, size: usize, flags: &str) -> Self {
        let (proxy, url) = project.start_proxy();
        let hosts = (0..size)
            .map(|_| project.start_debug_host(&format!("--database-url {url} --concurrency 4 {flags}")))
            .collect();

        Self { hosts, proxy }
    }

    /// Returns the indexes of the hosts that made a claim during `action`.
    pub fn list_hosts_woken_by(&self, action: impl FnOnce()) -> Vec<usize> {
        let count_claims = || Vec::from_iter(self.hosts.iter().map(|host| host.count_events(LogEvent::ClaimFinished)));
        let counts_before = count_claims();
        action();
        let counts_after = count_claims();
        (0..self.hosts.len()).filter(|index| counts_after[*index] > counts_before[*index]).collect()
    }
}
