//! Sends completions to the database in batches, and keeps each until it is recorded or fenced.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use wasmill_queue::{Bisection, Clock, Completion, Database, MaintenanceTask, Outcome, Transition};

use super::capacity::Capacity;
use super::completion_queue::{CompletionContext, CompletionQueue, MAX_BATCH_SIZE, MAX_SMALL_BYTES, SizeClassQueue};
use super::messages::MaintenanceRequests;
use super::retry::Retry;
use super::sample_aggregator::SampleAggregator;
use super::storable_text::escape_non_ascii;
use crate::logging::LogEvent;
use crate::monitoring::Failures;

const TIMEOUT: Duration = Duration::from_secs(10);
/// For one completion that Postgres keeps rejecting. Each try has four times the previous timeout.
const MAX_TRIES: u32 = 3;
const RESEND_DELAY: Duration = Duration::from_millis(200);

pub struct Completer {
    completions: Arc<CompletionQueue>,
    clock: Arc<Clock>,
    maintenance: MaintenanceRequests,
    samples: Arc<SampleAggregator>,
    capacity: Arc<Capacity>,
    failures: Arc<Failures>,
}

impl Completer {
    pub fn new(
        completions: Arc<CompletionQueue>,
        clock: Arc<Clock>,
        maintenance: MaintenanceRequests,
        samples: Arc<SampleAggregator>,
        capacity: Arc<Capacity>,
        failures: Arc<Failures>,
    ) -> Self {
        Self { completions, clock, maintenance, samples, capacity, failures }
    }

    pub async fn run(self, database: Database, bulk_database: Database) {
        tokio::join!(
            self.send_batches(&self.completions.small, &database, "record outcomes"),
            self.send_batches(&self.completions.large, &bulk_database, "record large outcomes")
        );
    }

    async fn send_batches(&self, queue: &SizeClassQueue, database: &Database, operation: &'static str) {
        let mut retry = Retry::new(operation, self.failures.clone());
        let (mut deferred, mut resend_at) = (Vec::new(), Instant::now());
        loop {
            let batch = tokio::select! {
                biased;
                () = async { tokio::time::sleep_until(resend_at).await }, if !deferred.is_empty() => {
                    queue.push_deferred(&mut deferred);
                    continue;
                }
                batch = queue.receive_batch() => batch,
            };
            let started_at = Instant::now();
            let (mut completions, mut contexts): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
            let deferred_ids = self.complete_batch(database, &mut completions, &mut retry).await;
            if !deferred_ids.is_empty() {
                if deferred.is_empty() {
                    resend_at = Instant::now() + RESEND_DELAY;
                }
                let mut batch: Vec<_> = completions.into_iter().zip(contexts).collect();
                deferred.extend(batch.extract_if(.., |(completion, _)| deferred_ids.contains(&completion.job_id)));
                (completions, contexts) = batch.into_iter().unzip();
            }
            self.release_recorded(&completions, contexts);
            // Each call costs a commit, so a busy host lets the next batch grow.
            if self.capacity.has_queued_jobs() && completions.len() < MAX_BATCH_SIZE {
                tokio::time::sleep_until(started_at + Duration::from_millis(10)).await;
            } else if self.capacity.count_slow_jobs() > 16 {
                tokio::time::sleep_until(started_at + Duration::from_millis(2)).await;
            }
        }
    }

    fn release_recorded(&self, completions: &[Completion], contexts: Vec<CompletionContext>) {
        let delays = completions.iter().filter_map(|completion| match completion.transition {
            Transition::RunAfter(delay) => Some(delay),
            _ => None,
        });
        // A retry may be due before the next poll would find it.
        if let Some(shortest) = delays.min() {
            self.maintenance.request_task(MaintenanceTask::Promote, shortest);
        }
        let byte_count = contexts.iter().map(|context| context.byte_count).sum();
        self.samples.add_samples(&Vec::from_iter(contexts.into_iter().filter_map(|context| context.sample)));
        self.capacity.remove_pending_completions(completions.len(), byte_count);
    }

    /// Where one row or the batch's size may cause a failure, it halves the batch until it succeeds or one
    /// completion remains. Returns the jobs whose completions must be sent again, so that they block no others.
    async fn complete_batch(
        &self,
        database: &Database,
        completions: &mut [Completion],
        retry: &mut Retry,
    ) -> HashSet<i64> {
        let (mut bisection, mut deferred_ids) = (Bisection::new(completions), HashSet::new());
        let (mut try_count, mut has_failed) = (0, false);
        while let Some((offset, part)) = bisection.pop() {
            match database.complete_jobs(part, &self.clock, TIMEOUT * 4_u32.pow(try_count)).await {
                Ok(summary) => {
                    self.maintenance.request_admission_if_needed(&summary);
                    retry.record_success();
                    // After a failure, fenced completions most likely repeat a call that did commit.
                    if !has_failed && summary.fenced_count > 0 {
                        tracing::warn!(
                            event = ?LogEvent::CompletionsFenced,
                            job_count = summary.fenced_count,
                            "outcomes were discarded, because this host had lost their lease"
                        );
                    }
                    deferred_ids.extend(summary.deferred_ids);
                }
                Err(error) if !error.may_depend_on_rows() => {
                    has_failed = true;
                    retry.wait_after_failure(&error).await;
                    bisection.push(offset, part);
                    continue;
                }
                Err(_) if part.len() > 1 => bisection.split(offset, part),
                Err(error) if !error.is_invalid_data() && try_count + 1 < MAX_TRIES => {
                    try_count += 1;
                    retry.wait_after_failure(&error).await;
                    bisection.push(offset, part);
                    continue;
                }
                Err(error) if make_storable(&mut part[0], &error) => bisection.push(offset, part),
                Err(error) => {
                    self.failures
                        .set_temporarily("record one job's outcome", format!("job {}: {error}", part[0].job_id));
                    deferred_ids.insert(part[0].job_id);
                }
            }
            try_count = 0;
        }
        deferred_ids
    }
}

/// Escapes or removes the least valuable part of a completion that may be the cause. Returns false if none is left.
fn make_storable(completion: &mut Completion, cause: &wasmill_queue::Error) -> bool {
    let is_large = completion.count_bytes() > MAX_SMALL_BYTES;
    let Some(attempt) = &mut completion.attempt else { return false };
    let mut is_changed = false;
    for text in [&mut attempt.error, &mut attempt.logs].into_iter().flatten() {
        if !text.is_ascii() || text.contains('\0') {
            (*text, is_changed) = (escape_non_ascii(text), true);
        }
    }
    // Otherwise the fault is the database's, and must not fail the job.
    let may_be_cause = cause.is_invalid_data() || is_large || attempt.children.is_some();
    if !is_changed && may_be_cause && attempt.result.take().is_some() {
        let subject = if attempt.children.take().is_some() { "the result or a child job" } else { "the result" };
        attempt.error = Some(escape_non_ascii(&format!("Postgres cannot store {subject}: {cause}")));
        (attempt.outcome, completion.transition, is_changed) = (Outcome::Error, Transition::Failed, true);
    }
    is_changed
}
