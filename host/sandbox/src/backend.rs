//! What the caller provides for an attempt: the job's data, and access to the database.

use std::sync::Arc;

pub use crate::bindings::wasmill::job::parents::Parent;
pub use crate::bindings::wasmill::job::sql::Failure as SqlFailure;
use crate::error::HostCallError;
use crate::limits::LimitOverrides;
use crate::memory::TenantMemory;

#[derive(Default)]
pub struct JobContext {
    pub id: i64,
    pub attempt: u32,
    pub tenant: Option<Arc<str>>,
    pub tenant_memory: TenantMemory,
    pub meta: Option<String>,
    /// Forms the idempotency key, with `key_time_us` and `original_id`.
    pub installation_id: Arc<str>,
    pub key_time_us: Option<i64>,
    pub original_id: i64,
    /// A replayed job's idempotency key, which takes precedence over the computed one.
    pub stored_idempotency_key: Option<Box<str>>,
    pub limit_overrides: LimitOverrides,
    pub priority: i32,
    /// The number of ancestor jobs.
    pub depth: u32,
    /// The parent span of the attempt's HTTP requests.
    pub trace: Option<opentelemetry::Context>,
    /// Required if `Plugin::needs_journal` is true.
    pub journal: Option<Arc<dyn Journal>>,
    pub statements: Option<Arc<dyn Statements>>,
}

impl JobContext {
    pub(crate) fn format_idempotency_key(&self) -> String {
        let Self { installation_id, original_id, .. } = self;
        match (&self.stored_idempotency_key, self.key_time_us) {
            (Some(key), _) => key.to_string(),
            (None, Some(time_us)) => format!("{installation_id}-{time_us:x}-{original_id}"),
            (None, None) => format!("{installation_id}-{original_id}"),
        }
    }
}

/// The outer error stops the guest. The handler receives the inner error, and may continue.
pub type SqlResult<T> = Result<Result<T, SqlFailure>, HostCallError>;

/// One per attempt. It backs the `steps` and `parents` interfaces of `wit/handler.wit`.
#[wasmtime_wasi::async_trait]
pub trait Journal: Send + Sync {
    /// The database's time, in milliseconds since the Unix epoch.
    fn get_time_ms(&self) -> u64;
    /// `repetition` is the number of earlier steps with the same `name`.
    async fn load_step(&self, name: &str, repetition: u32) -> Result<Option<String>, HostCallError>;
    async fn save_step(&self, name: String, repetition: u32, value: String) -> Result<(), HostCallError>;
    fn report_progress(&self, done: u64, total: Option<u64>);
    /// Returns one page of the parents whose ID is greater than `after_id`.
    async fn list_parents(&self, after_id: i64) -> Result<Vec<Parent>, HostCallError>;
}

/// One per attempt. It backs the `sql` interface, and `statement` is always the name of a granted statement.
#[wasmtime_wasi::async_trait]
pub trait Statements: Send + Sync {
    async fn execute(&self, statement: &str, parameters: &[String]) -> SqlResult<u64>;
    /// `step` is the name of the open step. A query that writes inside a step stops the guest.
    async fn query(&self, statement: &str, parameters: &str, step: Option<&str>) -> SqlResult<u32>;
    async fn fetch(&self, cursor: u32, step: Option<&str>) -> SqlResult<Vec<String>>;
    async fn close(&self, cursor: u32);
}
