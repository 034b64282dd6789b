//! Maps the reason why a guest exited to the attempt's outcome and the job's next state.

use std::time::Duration;

use wasmill_queue::{History, Outcome, Transition};
use wasmill_sandbox::{ExitReason, Limit};

use super::backoff::compute_backoff;
use crate::plugins::PluginSettings;

#[derive(Clone, Copy, Debug)]
pub enum Interruption {
    Cancelled,
    LeaseLost,
    Shutdown,
}

pub struct AttemptResult {
    pub outcome: Outcome,
    pub result: Option<String>,
    pub error: Option<String>,
    retry_policy: RetryPolicy,
}

#[derive(Clone, Copy, PartialEq)]
enum RetryPolicy {
    Fixed(Transition),
    Backoff,
    WhenAvailable,
    WhenGranted,
}

pub fn classify_exit(exit_reason: ExitReason<Interruption>) -> AttemptResult {
    let interrupted =
        |outcome, reason: &str, transition| (outcome, Some(reason.to_owned()), RetryPolicy::Fixed(transition));
    let (outcome, error, retry_policy) = match exit_reason {
        ExitReason::Succeeded(result) => {
            return AttemptResult {
                outcome: Outcome::Ok,
                result: Some(result),
                error: None,
                retry_policy: RetryPolicy::Fixed(Transition::Succeeded),
            };
        }
        ExitReason::Retry { message, delay } => (
            Outcome::Error,
            Some(message),
            delay.map(Transition::RunAfter).map_or(RetryPolicy::Backoff, RetryPolicy::Fixed),
        ),
        ExitReason::Failed(message) => (Outcome::Error, Some(message), RetryPolicy::Fixed(Transition::Failed)),
        ExitReason::Snoozed(delay) => (Outcome::Snoozed, None, RetryPolicy::Fixed(Transition::RunAfter(delay))),
        ExitReason::Trapped(message) => (Outcome::Trap, Some(message), RetryPolicy::Backoff),
        ExitReason::LimitExceeded(Limit::Fuel, message) => (Outcome::OutOfFuel, Some(message), RetryPolicy::Backoff),
        ExitReason::LimitExceeded(Limit::Memory, message) => {
            (Outcome::OutOfMemory, Some(message), RetryPolicy::Backoff)
        }
        ExitReason::LimitExceeded(Limit::Time, message) => (Outcome::Timeout, Some(message), RetryPolicy::Backoff),
        ExitReason::Unavailable(message) => (Outcome::Released, Some(message), RetryPolicy::WhenAvailable),
        ExitReason::MissingGrant(message) => (Outcome::Released, Some(message), RetryPolicy::WhenGranted),
        ExitReason::Interrupted(Interruption::Cancelled) => {
            interrupted(Outcome::Cancelled, "cancelled", Transition::Cancelled)
        }
        ExitReason::Interrupted(Interruption::Shutdown) => {
            interrupted(Outcome::Released, "the host shut down", Transition::Requeue)
        }
        ExitReason::Interrupted(Interruption::LeaseLost) => {
            interrupted(Outcome::Lost, "the host could not renew its lease", Transition::Requeue)
        }
    };
    AttemptResult { outcome, result: None, error, retry_policy }
}

impl AttemptResult {
    pub fn get_transition(&self, settings: &PluginSettings, history: History, max_attempts: Option<u32>) -> Transition {
        let failure_count = history.failure_count + 1;
        if self.outcome.is_charged() && failure_count >= max_attempts.unwrap_or(settings.max_attempts.get()) {
            return Transition::Failed;
        }
        let (initial_delay, max_delay, count) = match self.retry_policy {
            RetryPolicy::Fixed(transition) => return transition,
            RetryPolicy::Backoff => (settings.backoff, settings.max_backoff, failure_count),
            RetryPolicy::WhenAvailable => {
                (Duration::from_millis(500), Duration::from_secs(30), history.attempt_count + 1)
            }
            RetryPolicy::WhenGranted => (Duration::from_secs(2), Duration::from_secs(600), history.attempt_count + 1),
        };
        Transition::RunAfter(compute_backoff(initial_delay, max_delay, count, fastrand::f64()))
    }

    pub fn is_missing_grant(&self) -> bool {
        self.retry_policy == RetryPolicy::WhenGranted
    }
}
