//! Sets up and runs one attempt, and decides what its exit means. The worker and `wasmill try` both use it.

mod backoff;
mod context;
mod outcome;

use std::sync::Arc;
use std::time::Instant;

pub use context::{build_context, to_parent};
pub use outcome::{AttemptResult, Interruption, classify_exit};
use wasmill_queue::Transaction;
use wasmill_sandbox::{AttemptReport, Child, JobContext};

use crate::plugins::PluginVersion;

pub struct FinishedAttempt {
    pub result: AttemptResult,
    /// Empty unless it succeeded.
    pub children: Vec<Child>,
    pub logs: Option<String>,
    pub fuel: u64,
    pub memory_bytes: u64,
    pub started_at: Instant,
    pub finished_at: Instant,
    /// Open if the handler has run SQL. The caller commits it or rolls it back.
    pub transaction: Option<Box<Transaction>>,
}

/// The guest is stopped when `interrupt` completes.
pub async fn run_attempt(
    version: &PluginVersion,
    mut context: JobContext,
    args: &str,
    interrupt: impl Future<Output = Interruption>,
) -> FinishedAttempt {
    let sql_session = version.sql_pool.as_ref().map(|pool| {
        let timeout = version.settings.get_limits().apply_overrides(context.limit_overrides).timeout;
        pool.create_session(context.tenant.clone(), timeout)
    });
    context.statements = sql_session.clone().map(|session| session as Arc<_>);
    let AttemptReport { exit_reason, children, logs, fuel, memory_bytes, started_at, finished_at } =
        version.plugin.run_attempt(context, args, interrupt).await;
    // Rare paths are boxed, here and in the executor, because every job allocates this future.
    let transaction = match sql_session {
        Some(session) => Box::pin(session.take_transaction()).await.map(Box::new),
        None => None,
    };
    let result = classify_exit(exit_reason);
    FinishedAttempt { result, children, logs, fuel, memory_bytes, started_at, finished_at, transaction }
}
