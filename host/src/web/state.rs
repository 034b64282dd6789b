//! The state that all request handlers share.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::State;
use tokio::sync::{Mutex, Semaphore};
use wasmill_queue::{Database, QueueRecord};

use crate::monitoring::Monitor;

pub type SharedState = State<Arc<AppState>>;

pub struct AppState {
    pub database: Database,
    /// `None` under `wasmill dashboard`, which runs no worker.
    pub monitor: Option<Monitor>,
    /// Each request that waits for its job to finish holds one.
    pub wait_permits: Semaphore,
    /// The queues that `/metrics` reports, and when they were listed.
    pub queue_cache: Mutex<Option<(Instant, Vec<QueueRecord>)>>,
}
