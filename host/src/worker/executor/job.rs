//! The steps of one claimed job, from its start to its completion.

use std::sync::Arc;

use serde_json::json;
use tokio_util::sync::CancellationToken;
use wasmill_queue::{Attempt, ClaimedJob, Completion, Error, JobOptions, Outcome, Transaction, Transition};
use wasmill_sandbox::{Child, ExitReason};

use super::job_journal::{JobJournal, send_request};
use crate::attempt::{AttemptResult, FinishedAttempt, Interruption, build_context, classify_exit, run_attempt};
use crate::logging::LogEvent;
use crate::monitoring::Sample;
use crate::worker::capacity::Capacity;
use crate::worker::job_source::JobSource;
use crate::worker::messages::{ArgsRequest, JournalRequest};
use crate::worker::ready_queue::ClaimGroup;
use crate::{telemetry, terminal};

#[derive(Clone)]
pub struct JobRunner {
    pub capacity: Arc<Capacity>,
    pub interrupt_guests: CancellationToken,
    /// Results and errors can quote args, so only `dev` logs them.
    pub logs_results: bool,
}

impl JobRunner {
    pub async fn run_job(self: Arc<Self>, mut job: ClaimedJob, group: Arc<ClaimGroup>) {
        let ClaimGroup { partition, lease, plugin, tenant_usage, source, .. } = &*group;
        let Some(args) = self.prepare_job(&mut job, &group).await else { return group.release_job(job.id) };

        let options = job.options.map_or_else(JobOptions::default, |options| *options);
        let (number, max_attempts) = (job.history.attempt_count + 1, options.max_attempts);
        let trace = options.meta.as_deref().and_then(|meta| telemetry::begin_attempt(meta, partition, job.id, number));
        let needs_journal = plugin.version.plugin.needs_journal();
        let journal = needs_journal.then(|| JobJournal::new(&group, &self.capacity, job.id, number, &options));
        let (tenant, memory) = (&partition.tenant, tenant_usage.memory.clone());
        let mut context =
            build_context(&source.installation_id, job.id, number, tenant, memory, partition.priority, options);
        (context.key_time_us, context.trace) = (job.key_time_us, trace.clone());
        context.journal = journal.clone().map(|journal| journal as Arc<_>);
        let interrupt = async {
            tokio::select! {
                interruption = lease.wait_for_interruption(job.id) => interruption,
                () = self.interrupt_guests.cancelled() => Interruption::Shutdown,
            }
        };

        let FinishedAttempt { result, children, logs, fuel, memory_bytes, started_at, finished_at, transaction } =
            run_attempt(&plugin.version, context, &args, interrupt).await;

        if let Some(journal) = journal {
            Box::pin(journal.save_progress()).await;
        }
        let build_completion = |result: AttemptResult, logs, children| {
            let transition = result.get_transition(&plugin.version.settings, job.history, max_attempts);
            plugin.breaker.record_result(&result);
            let AttemptResult { outcome, result, error, .. } = result;
            let plugin_version = plugin.version.id.clone();
            let attempt = Attempt {
                number,
                outcome,
                result,
                error,
                logs,
                children,
                fuel,
                memory_bytes,
                plugin_version,
                started_at,
                finished_at,
            };
            Completion { lease_id: lease.id, job_id: job.id, attempt: Some(attempt), transition }
        };
        let mut completion = build_completion(result, logs, encode_children(&children, trace.as_ref()));
        let mut is_recorded = false;
        if let Some(transaction) = transaction {
            match Box::pin(end_transaction(source, *transaction, &completion)).await {
                Ok(is_committed) => is_recorded = is_committed,
                Err(result) => {
                    completion = build_completion(result, completion.attempt.and_then(|attempt| attempt.logs), None)
                }
            }
        }

        let attempt = completion.attempt.as_ref().expect("the job has run");
        self.log_attempt(job.id, &partition.kind, attempt, completion.transition);
        trace.inspect(|trace| telemetry::end_attempt(trace, attempt));
        let sample = Sample::new(partition.clone(), attempt, source.clock.to_database_us(started_at) - job.ready_us);
        if is_recorded {
            source.samples.add_samples(&[sample]);
        } else {
            source.completions.push_completion(completion, lease.clone(), Some(sample));
        }
    }

    /// Returns the job's args, or `None` if it must not start.
    async fn prepare_job(&self, job: &mut ClaimedJob, ClaimGroup { lease, source, .. }: &ClaimGroup) -> Option<String> {
        let (job_id, lease_id) = (job.id, lease.id);
        let args = match job.args.take() {
            Some(args) => args,
            None => {
                let request =
                    send_request(&self.capacity, &source.args_requests, |responder| ArgsRequest { job_id, responder });
                Box::pin(self.interrupt_guests.run_until_cancelled(request)).await??
            }
        };
        if job.history.was_lost {
            let build_request = |responder| JournalRequest::RecordStart { lease_id, job_id, responder };
            let request = send_request(&self.capacity, &source.journal_requests, build_request);
            let has_lease = Box::pin(self.interrupt_guests.run_until_cancelled(request)).await??;
            if !has_lease.inspect_err(|error| tracing::warn!("job {job_id} returns to the queue: {error}")).ok()? {
                return None;
            }
        }
        lease.can_run_job(job_id).then_some(args)
    }

    fn log_attempt(&self, job: i64, kind: &str, attempt: &Attempt, transition: Transition) {
        let (outcome, number) = (attempt.outcome.as_str(), attempt.number);
        if self.logs_results {
            let mut details =
                attempt.result.as_ref().map(|result| terminal::truncate_line(result, 300)).unwrap_or_default();
            for text in [&attempt.error, &attempt.logs].into_iter().flatten() {
                details = format!("{details}\n{}", terminal::indent_block(text, "    "));
            }
            let duration = attempt.finished_at - attempt.started_at;
            tracing::info!(event = ?LogEvent::JobResult, "job {job} ({kind}) {outcome} in {duration:.1?}: {details}");
        } else if transition == Transition::Failed {
            let event = LogEvent::JobFailed;
            tracing::warn!(
                ?event,
                job,
                kind,
                attempt = number,
                outcome,
                "job failed; `wasmill jobs show {job}` says why"
            );
        } else if attempt.outcome == Outcome::Released && transition != Transition::Requeue {
            let event = LogEvent::JobPostponed;
            tracing::info!(
                ?event,
                job,
                kind,
                attempt = number,
                outcome,
                "job postponed; `wasmill jobs show {job}` says why"
            );
        } else {
            tracing::debug!(event = ?LogEvent::AttemptEnded, job, kind, attempt = number, outcome, "attempt ended");
        }
    }
}

/// Adjacent children with the same options form a group, which is enqueued in one statement.
fn encode_children(children: &[Child], trace: Option<&opentelemetry::Context>) -> Option<String> {
    let groups = children.chunk_by(|a, b| (&a.kind, &a.options) == (&b.kind, &b.options)).map(|group| {
        let mut fields = json!(group[0].options);
        fields["kind"] = json!(group[0].kind);
        fields["args"] = group.iter().map(|child| child.args.as_str()).collect();
        fields["meta"] = json!(trace.map(telemetry::to_meta));
        fields
    });
    (!children.is_empty()).then(|| groups.collect::<serde_json::Value>().to_string())
}

/// Returns whether the completion has committed with the handler's writes. The error is what to record instead.
async fn end_transaction(
    source: &JobSource,
    transaction: Transaction,
    completion: &Completion,
) -> Result<bool, AttemptResult> {
    if completion.transition != Transition::Succeeded {
        transaction.roll_back().await;
        return Ok(false);
    }
    Err(classify_exit(match transaction.commit_with(completion, &source.clock).await {
        Ok(Some(summary)) => {
            source.maintenance.request_admission_if_needed(&summary);
            return Ok(true);
        }
        // If the lease was lost instead, this completion is fenced as well.
        Ok(None) => ExitReason::Interrupted(Interruption::Cancelled),
        // The commit may have succeeded. Then the lease no longer holds the job, and this completion is fenced.
        Err(error) if error.is_cancel_pending() || !matches!(error, Error::Server { .. }) => {
            ExitReason::Unavailable(error.to_string())
        }
        Err(error) => {
            ExitReason::Retry { message: format!("the handler's SQL could not be committed: {error}"), delay: None }
        }
    }))
}
