//! Classifies why a guest stopped, with a message that names the cause and its fix.

use std::time::Duration;

use humantime::format_duration;
use wasmtime::{PoolConcurrencyLimitError, Trap, WasmBacktrace};

use crate::bindings::exports::wasmill::job::handler::Stop;
use crate::error::{HostCallError, OVERSIZED_VALUE_MESSAGE, Suspension};
use crate::json::validate_json;
use crate::limits::{Limits, MAX_JSON_BYTES, clamp_delay};
use crate::memory::AllocationError;
use crate::redaction::Redactor;
use crate::text::truncate_text;
use crate::trap_message::{append_backtrace, extract_panic_message};

const MAX_ERROR_BYTES: usize = 16 << 10;

/// `Reason` is the caller's type for why it interrupted the attempt.
#[derive(Debug)]
pub enum ExitReason<Reason> {
    /// The result, as JSON text that Postgres can store.
    Succeeded(String),
    Retry {
        message: String,
        delay: Option<Duration>,
    },
    Failed(String),
    Snoozed(Duration),
    Trapped(String),
    LimitExceeded(Limit, String),
    /// The host lacked memory, an instance slot or a connection. This is not a failure of the job.
    Unavailable(String),
    /// The handler needs a capability that the operator has not granted.
    MissingGrant(String),
    Interrupted(Reason),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    Fuel,
    Memory,
    Time,
}

impl<Reason> ExitReason<Reason> {
    /// Returns the message of a failure that the guest reported itself, or that a trap caused.
    pub(crate) fn get_failure_message(&mut self) -> Option<&mut String> {
        match self {
            Self::Retry { message, .. } | Self::Failed(message) | Self::Trapped(message) => Some(message),
            _ => None,
        }
    }
}

pub(crate) struct ExitClassifier<'a> {
    pub kind: &'a str,
    pub plugin_limits: Limits,
    /// `plugin_limits` with the job's overrides applied.
    pub job_limits: Limits,
    pub logs: Option<&'a str>,
    pub redactor: &'a Redactor,
}

impl ExitClassifier<'_> {
    pub fn sanitize_message(&self, message: String) -> String {
        truncate_text(self.redactor.redact_text(message), MAX_ERROR_BYTES)
    }

    pub fn classify_return<Reason>(&self, return_value: Result<String, Stop>) -> ExitReason<Reason> {
        match return_value.map(|result| self.redactor.redact_text(result)) {
            Ok(result) => match validate_json(&result, MAX_JSON_BYTES) {
                Ok(_) => ExitReason::Succeeded(result),
                // The handler has completed, so a retry would only repeat its side effects.
                Err(error) => ExitReason::Failed(format!("the result is not JSON that Postgres can store: {error}")),
            },
            Err(Stop::Retry(retry)) => ExitReason::Retry {
                message: self.sanitize_message(retry.message),
                delay: retry.delay_ms.map(clamp_delay),
            },
            Err(Stop::Fail(message)) => ExitReason::Failed(self.sanitize_message(message)),
            Err(Stop::Snooze(delay_ms)) => ExitReason::Snoozed(clamp_delay(delay_ms)),
        }
    }

    pub fn describe_exceeded_limit<Reason>(&self, limit: Limit) -> ExitReason<Reason> {
        let (job, plugin) = (self.job_limits, self.plugin_limits);
        let (cause, setting, job_option) = match limit {
            Limit::Fuel => {
                (format!("out of fuel: the limit is {}", job.fuel), "fuel", (job.fuel < plugin.fuel).then_some("fuel"))
            }
            Limit::Memory => (
                format!("out of memory: the limit is {}", job.memory),
                "memory",
                (job.memory < plugin.memory).then_some("memory_bytes"),
            ),
            Limit::Time => (
                format!("timed out: the limit is {}", format_duration(job.timeout)),
                "timeout",
                (job.timeout < plugin.timeout).then_some("timeout"),
            ),
        };
        let fix = match job_option {
            Some(option) => format!("Raise the `{option}` that the job was enqueued with"),
            None => format!("Raise `{setting}` in {}.toml", self.kind),
        };
        ExitReason::LimitExceeded(limit, format!("{cause}. {fix}"))
    }

    pub fn classify_trap<Reason>(
        &self,
        error: &wasmtime::Error,
        allocation_error: Option<AllocationError>,
    ) -> ExitReason<Reason> {
        if let Some(Suspension { remaining_ms }) = error.downcast_ref() {
            return ExitReason::Snoozed(clamp_delay(*remaining_ms));
        }
        let cause = self.sanitize_message(error.root_cause().to_string());
        match error.downcast_ref() {
            Some(HostCallError::Misuse(_)) => return ExitReason::Failed(cause),
            Some(HostCallError::MissingGrant(_)) => return ExitReason::MissingGrant(cause),
            Some(HostCallError::Unavailable(_)) => return ExitReason::Unavailable(cause),
            None => {}
        }
        let describe_memory_in_use = || ExitReason::Unavailable("the host's memory was in use by other jobs".into());
        match (allocation_error, error.downcast_ref::<Trap>()) {
            (Some(AllocationError::LimitExceeded), _) => self.describe_exceeded_limit(Limit::Memory),
            (Some(AllocationError::BudgetExceeded(budget)), _) => ExitReason::LimitExceeded(
                Limit::Memory,
                format!("out of memory: the host's budget for all jobs is {budget}. Raise its --memory-budget"),
            ),
            (Some(AllocationError::BudgetInUse), _) => describe_memory_in_use(),
            (_, Some(Trap::OutOfFuel)) => self.describe_exceeded_limit(Limit::Fuel),
            _ if error.is::<PoolConcurrencyLimitError>() => describe_memory_in_use(),
            // Wasmtime does not export this error's type.
            _ if cause.contains("fuel allocated for hostcalls") => ExitReason::Failed(OVERSIZED_VALUE_MESSAGE.into()),
            (_, trap) => {
                // A panic writes its message to the log, and then executes `unreachable`, which has no message.
                let logs = self.logs.filter(|_| trap == Some(&Trap::UnreachableCodeReached));
                let mut message = truncate_text(logs.map_or(cause, extract_panic_message), MAX_ERROR_BYTES / 2);
                if let Some(backtrace) = error.downcast_ref::<WasmBacktrace>() {
                    append_backtrace(&mut message, backtrace);
                }
                ExitReason::Trapped(truncate_text(message, MAX_ERROR_BYTES))
            }
        }
    }
}
