//! Loads the args that were too large to include in their claim.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use wasmill_queue::Database;

use super::messages::ArgsRequest;
use crate::monitoring::Failures;

/// Postgres keeps its buffers between rows, and faulting in new ones for each call would be most of its work.
const MAX_BATCH_SIZE: usize = 6;
/// Without it, the same jobs would be claimed and released in a tight loop.
const DELAY_AFTER_FAILURE: Duration = Duration::from_millis(500);
const OPERATION: &str = "read large args";

pub struct ArgsLoader {
    database: Database,
    failures: Arc<Failures>,
}

impl ArgsLoader {
    pub fn new(database: Database, failures: Arc<Failures>) -> Self {
        Self { database, failures }
    }

    pub async fn run(self, mut requests: mpsc::UnboundedReceiver<ArgsRequest>) {
        let batches = stream::poll_fn(|context| requests.poll_recv(context)).ready_chunks(MAX_BATCH_SIZE);
        // Two at a time, so that Postgres reads one batch while it sends the other. That leaves a connection for steps.
        batches.for_each_concurrent(2, |batch| self.load_batch(batch)).await;
    }

    async fn load_batch(&self, batch: Vec<ArgsRequest>) {
        let job_ids: Vec<i64> = batch.iter().map(|request| request.job_id).collect();
        match self.database.load_args(&job_ids).await {
            Ok(mut args_by_id) => {
                self.failures.clear(OPERATION);
                for ArgsRequest { job_id, responder } in batch {
                    let _ = args_by_id.remove(&job_id).map(|args| responder.send(args));
                }
            }
            Err(error) => {
                tracing::warn!("cannot {OPERATION}, so their jobs return to the queue: {error}");
                self.failures.set_temporarily(OPERATION, &error);
                tokio::time::sleep(DELAY_AFTER_FAILURE).await;
            }
        }
    }
}
