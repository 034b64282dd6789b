//! Hosts with equal queues and kinds form a group, in which any of them can claim the same jobs.

use std::sync::Arc;

use crate::plugins::RegistrySnapshot;

/// It includes the code revision, because a host from before a migration may be unable to claim.
pub fn get_host_group(queues: &[String], plugins: &RegistrySnapshot) -> String {
    let mut kinds: Vec<&Arc<str>> = plugins.versions.keys().collect();
    kinds.sort();
    let identity = format!("{queues:?} {kinds:?} {}", wasmill_queue::get_code_revision());
    blake3::hash(identity.as_bytes()).to_hex()[..12].into()
}
