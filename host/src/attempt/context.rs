//! Converts a stored job into what the sandbox shows to its handler.

use std::sync::Arc;
use std::time::Duration;

use wasmill_queue::{JobOptions, ParentRecord};
use wasmill_sandbox::{JobContext, LimitOverrides, Parent, TenantMemory};

/// The caller adds the journal, the trace, and what completes the idempotency key. `tenant` is empty for none.
pub fn build_context(
    installation_id: &Arc<str>,
    job_id: i64,
    attempt_number: u32,
    tenant: &Arc<str>,
    tenant_memory: TenantMemory,
    priority: i32,
    options: JobOptions,
) -> JobContext {
    JobContext {
        id: job_id,
        attempt: attempt_number,
        tenant: (!tenant.is_empty()).then(|| tenant.clone()),
        tenant_memory,
        meta: options.meta,
        installation_id: installation_id.clone(),
        key_time_us: None,
        original_id: options.original_id.unwrap_or(job_id),
        stored_idempotency_key: None,
        limit_overrides: LimitOverrides {
            fuel: options.fuel,
            memory_bytes: options.memory_bytes,
            timeout: options.timeout_ms.map(Duration::from_millis),
        },
        priority,
        depth: options.depth.unwrap_or(0),
        trace: None,
        journal: None,
        statements: None,
    }
}

pub fn to_parent(ParentRecord { id, state, result }: ParentRecord) -> Parent {
    Parent { id, state, output: result }
}
