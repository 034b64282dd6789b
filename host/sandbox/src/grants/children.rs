//! The `[children]` table: which jobs a handler may enqueue.

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChildrenGrant {
    pub kinds: Vec<String>,
    /// Per job.
    pub max_count: usize,
    /// A job that the application enqueues has depth 0.
    pub max_depth: u32,
}

impl Default for ChildrenGrant {
    fn default() -> Self {
        Self { kinds: Vec::new(), max_count: 1000, max_depth: 5 }
    }
}
