//! Runs the statements of one call in a savepoint, so that an SQL error does not abort the transaction.

use crate::connection::wire::Pipeline;
use crate::error::{Error, Result};
use crate::handler_sql::response::{MAX_BUFFER_BYTES, Response};
use crate::handler_sql::transaction::{NETWORK_TIMEOUT, Transaction};

/// A pipeline of this size fits in the socket's buffer, so a suspended host does not leave one partially sent.
/// The server applies no timeout between two messages of a pipeline.
const MAX_PIPELINE_BYTES: usize = 32 << 10;
/// A subtransaction gets an ID, and a lock on it, when it first writes or locks a row. The first such
/// lock is the top-level transaction's.
const FIND_SUBTRANSACTION_ID: &str = "select '' from pg_catalog.pg_locks \
    where pg_catalog.pg_current_xact_id_if_assigned() is not null \
    and locktype = 'transactionid' and pid = pg_catalog.pg_backend_pid() offset 1";

/// Has the SQLSTATE `invalid_parameter_value`, so that the handler receives it like an error from the server.
pub(super) fn create_invalid_parameter_error(message: String) -> Error {
    Error::Server { code: "22023".into(), message, hint: None }
}

/// The pipelines of one call.
pub(super) struct Batch {
    full_pipelines: Vec<Pipeline>,
    pub last_pipeline: Pipeline,
    value_bytes: usize,
}

impl Batch {
    /// Executes the statement that was parsed last, in a new pipeline if the last one is full.
    pub fn add_execution(&mut self, values: &[Option<String>]) -> Result<()> {
        let value_bytes: usize = values.iter().map(|value| 4 + value.as_ref().map_or(0, String::len)).sum();
        self.value_bytes += value_bytes;
        if self.value_bytes > MAX_BUFFER_BYTES {
            let message = "one call sends at most 64 MiB of parameters. Pass fewer rows at a time";
            return Err(create_invalid_parameter_error(message.into()));
        }
        if self.last_pipeline.get_byte_count() + value_bytes > MAX_PIPELINE_BYTES {
            self.full_pipelines.push(std::mem::take(&mut self.last_pipeline));
        }
        self.last_pipeline.add_execution(values)
    }
}

impl Transaction {
    pub(super) fn start_batch(&self) -> Result<Batch> {
        let mut pipeline = Pipeline::default();
        self.cursors.finished_ids.iter().try_for_each(|id| pipeline.add_statement(&format!("close wasmill_{id}")))?;
        pipeline.add_statement("savepoint call")?;
        Ok(Batch { full_pipelines: Vec::new(), last_pipeline: pipeline, value_bytes: 0 })
    }

    /// Runs `batch` atomically. If `step` is set, a write aborts the whole transaction.
    pub(super) async fn run_batch(&mut self, batch: Batch, step: Option<&str>) -> Result<Response> {
        self.cursors.finished_ids.clear();
        let result = self.send_batch(batch, step).await;
        if let Err(Error::Server { code, message, .. }) = &result
            && self.is_alive()
            && let Err(error) = self.send_statements(&["rollback to call", "release call"], NETWORK_TIMEOUT).await
        {
            if error.is_unreachable() {
                return Err(error);
            }
            (self.session, self.fatal_error) = (None, Some((code.clone(), message.clone())));
        }
        result
    }

    async fn send_batch(&mut self, mut batch: Batch, step: Option<&str>) -> Result<Response> {
        if step.is_none() {
            batch.last_pipeline.add_statement("release call")?;
        }
        let (mut response, mut affected_row_count) = (Response::default(), 0);
        for pipeline in batch.full_pipelines.into_iter().chain([batch.last_pipeline]) {
            let timeout = self.timeouts.statement * pipeline.execution_count.saturating_sub(2).max(2) + NETWORK_TIMEOUT;
            response = self.send_pipeline(pipeline, timeout).await?;
            affected_row_count += response.affected_row_count;
        }
        if let Some(step) = step {
            let timeout = self.timeouts.statement + NETWORK_TIMEOUT;
            if !self.send_statements(&[FIND_SUBTRANSACTION_ID, "release call"], timeout).await?.rows.is_empty() {
                self.session = None;
                return Err(create_invalid_parameter_error(format!(
                    "an SQL write inside step {step:?} would be skipped by a retry. This query writes or locks \
                     rows: move it out of the step"
                )));
            }
        }
        Ok(Response { affected_row_count, ..response })
    }
}
