//! Makes the database calls of running jobs: it saves steps and progress in batches, and loads steps and parents.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use tokio::sync::mpsc::UnboundedReceiver;
use wasmill_queue::{Bisection, Database, Error, JournalEntry};
use wasmill_sandbox::HostCallError;

use super::messages::{JournalRequest, JournalWrite};
use super::retry::Retry;
use crate::monitoring::Failures;

const MAX_BATCH_BYTES: usize = 4 << 20;

pub struct JournalService {
    database: Database,
    failures: Arc<Failures>,
}

impl JournalService {
    pub fn new(database: Database, failures: Arc<Failures>) -> Self {
        Self { database, failures }
    }

    pub async fn run(self, writes: UnboundedReceiver<JournalWrite>, requests: UnboundedReceiver<JournalRequest>) {
        tokio::join!(self.write_batches(writes), self.handle_requests(requests));
    }

    async fn handle_requests(&self, mut requests: UnboundedReceiver<JournalRequest>) {
        let requests = stream::poll_fn(|context| requests.poll_recv(context));
        requests.for_each_concurrent(None, |request| self.handle_request(request)).await;
    }

    async fn handle_request(&self, request: JournalRequest) {
        match request {
            JournalRequest::LoadStep { job_id, name, repetition, responder } => {
                drop(responder.send(self.database.load_step(job_id, &name, repetition).await));
            }
            JournalRequest::ListParents { job_id, after_id, responder } => {
                drop(responder.send(self.database.list_parents(job_id, after_id).await));
            }
            JournalRequest::RecordStart { lease_id, job_id, responder } => {
                drop(responder.send(self.database.record_job_start(lease_id, job_id).await));
            }
        }
    }

    async fn write_batches(&self, mut writes: UnboundedReceiver<JournalWrite>) {
        let mut retry = Retry::new("save steps", self.failures.clone());
        while let Some(first) = writes.recv().await {
            let (mut byte_count, mut batch) = (first.entry.count_bytes(), vec![first]);
            while byte_count < MAX_BATCH_BYTES
                && let Ok(write) = writes.try_recv()
            {
                byte_count += write.entry.count_bytes();
                batch.push(write);
            }
            let (mut entries, responders): (Vec<_>, Vec<_>) =
                batch.into_iter().map(|write| (write.entry, write.responder)).unzip();
            let results = self.write_entries(&mut entries, &mut retry).await;
            responders.into_iter().zip(results).for_each(|(responder, result)| drop(responder.send(result)));
        }
    }

    /// A step's work is already done, so its entry is retried through an outage. A value that Postgres
    /// cannot store fails only its own entry.
    async fn write_entries(&self, entries: &mut [JournalEntry], retry: &mut Retry) -> Vec<Result<(), HostCallError>> {
        let (mut results, mut bisection) = (Vec::with_capacity(entries.len()), Bisection::new(entries));
        while let Some((offset, part)) = bisection.pop() {
            let entry_count = part.len();
            let is_retryable =
                |error: &Error| !(error.is_invalid_data() || entry_count > 1 && error.may_depend_on_rows());
            let entries = &*part;
            match retry.run_until_done(|| self.database.write_journal(entries), is_retryable).await {
                Ok(fenced_indexes) => {
                    results.extend((1..=entry_count).map(|index| match fenced_indexes.contains(&index) {
                        true => Err(HostCallError::Unavailable("the host lost its lease".into())),
                        false => Ok(()),
                    }))
                }
                Err(_) if entry_count > 1 => bisection.split(offset, part),
                Err(error) => {
                    results.push(Err(HostCallError::Misuse(format!("Postgres cannot store the step: {error}"))))
                }
            }
        }
        results
    }
}
