//! Records how attempts ended.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::connection::call::Call;
use crate::connection::clock::Clock;
use crate::connection::pool::Database;
use crate::error::Result;

/// How an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = AttemptOutcome)]
pub enum Outcome {
    Ok,
    Error,
    Trap,
    OutOfFuel,
    OutOfMemory,
    Timeout,
    Snoozed,
    /// The host stopped the attempt for its own reasons: shutdown, or no capacity.
    Released,
    Cancelled,
    Lost,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::Trap => "trap",
            Self::OutOfFuel => "out_of_fuel",
            Self::OutOfMemory => "out_of_memory",
            Self::Timeout => "timeout",
            Self::Snoozed => "snoozed",
            Self::Released => "released",
            Self::Cancelled => "cancelled",
            Self::Lost => "lost",
        }
    }

    /// Only a job's own failure uses up one of its attempts.
    pub fn is_charged(self) -> bool {
        matches!(self, Self::Error | Self::Trap | Self::OutOfFuel | Self::OutOfMemory | Self::Timeout)
    }
}

/// What the job does next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transition {
    Succeeded,
    Failed,
    Cancelled,
    RunAfter(Duration),
    /// It returns to its original position in the queue.
    Requeue,
}

#[derive(Debug)]
pub struct Attempt {
    pub number: u32,
    pub outcome: Outcome,
    /// Must be exactly one JSON value, since a batch's results are sent as one array.
    pub result: Option<String>,
    pub error: Option<String>,
    pub logs: Option<String>,
    /// The `child_groups` that `wasmill.add_children` takes.
    pub children: Option<String>,
    pub fuel: u64,
    pub memory_bytes: u64,
    pub plugin_version: Arc<str>,
    pub started_at: Instant,
    pub finished_at: Instant,
}

#[derive(Debug)]
pub struct Completion {
    pub lease_id: i64,
    pub job_id: i64,
    /// Absent for a job that was claimed and never started.
    pub attempt: Option<Attempt>,
    pub transition: Transition,
}

impl Completion {
    /// The size of the text that goes to the database.
    pub fn count_bytes(&self) -> usize {
        let texts =
            self.attempt.iter().flat_map(|attempt| [&attempt.result, &attempt.error, &attempt.logs, &attempt.children]);
        texts.flatten().map(String::len).sum()
    }

    fn get_final_state(&self) -> Option<&'static str> {
        match self.transition {
            Transition::Succeeded => Some("succeeded"),
            Transition::Failed => Some("failed"),
            Transition::Cancelled => Some("cancelled"),
            Transition::RunAfter(_) | Transition::Requeue => None,
        }
    }

    fn get_delay_ms(&self) -> Option<u128> {
        if let Transition::RunAfter(delay) = self.transition { Some(delay.as_millis()) } else { None }
    }
}

#[derive(Debug, Deserialize)]
pub struct CompletionSummary {
    /// Completions whose lease no longer holds the job. This makes resending a batch harmless.
    pub fenced_count: usize,
    /// Jobs that an open transaction is cancelling. Their completions must be sent again.
    pub deferred_ids: Vec<i64>,
    /// `MaintenanceTask::Admit` has work.
    pub has_admission_requests: bool,
}

impl Database {
    pub async fn complete_jobs(
        &self,
        completions: &[Completion],
        clock: &Clock,
        timeout: Duration,
    ) -> Result<CompletionSummary> {
        self.fetch_value(build_complete_call(completions, clock).with_timeout(timeout)).await
    }
}

pub(crate) fn build_complete_call(completions: &[Completion], clock: &Clock) -> Call {
    // This order makes long runs of equal values, and appends to the index of attempts.
    let mut completions: Vec<&Completion> = completions.iter().collect();
    completions.sort_by_key(|completion| (completion.lease_id, completion.job_id));
    let attempts = || completions.iter().map(|completion| completion.attempt.as_ref());
    Call::new("complete_jobs")
        .named("lease_ids")
        .run_length_array("bigint", completions.iter().map(|completion| completion.lease_id))
        .named("completed_ids")
        .array(completions.iter().map(|completion| completion.job_id))
        .named("attempts")
        .run_length_array("integer", attempts().map(|attempt| Some(attempt?.number)))
        .named("outcomes")
        .run_length_array("wasmill.outcome", attempts().map(|attempt| Some(attempt?.outcome.as_str())))
        .named("final_states")
        .run_length_array("text", completions.iter().map(|completion| completion.get_final_state()))
        .named("charged_flags")
        .array(attempts().map(|attempt| attempt?.outcome.is_charged().then_some(true)))
        .named("delays_ms")
        .array(completions.iter().map(|completion| completion.get_delay_ms()))
        .named("results")
        .jsonb_array(attempts().map(|attempt| attempt.and_then(|attempt| attempt.result.as_deref()).unwrap_or("null")))
        .named("errors")
        .array(attempts().map(|attempt| attempt?.error.as_ref()))
        .named("log_texts")
        .array(attempts().map(|attempt| attempt?.logs.as_ref()))
        .named("fuel_amounts")
        .array(attempts().map(|attempt| Some(attempt?.fuel)))
        .named("memory_sizes")
        .run_length_array("bigint", attempts().map(|attempt| Some(attempt?.memory_bytes)))
        .named("versions")
        .run_length_array("text", attempts().map(|attempt| Some(&*attempt?.plugin_version)))
        .named("start_times_us")
        .array(attempts().map(|attempt| Some(clock.to_database_us(attempt?.started_at))))
        .named("finish_times_us")
        .array(attempts().map(|attempt| Some(clock.to_database_us(attempt?.finished_at))))
        .named("children")
        .array(attempts().map(|attempt| attempt?.children.as_ref()))
}
