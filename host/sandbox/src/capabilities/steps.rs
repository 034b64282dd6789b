//! Durable steps, sleeps and progress, which the `Journal` stores.

use std::collections::HashMap;

use wasmtime::Result;

use crate::capabilities::context::CallContext;
use crate::error::{HostCallError, Suspension, require};
use crate::json::validate_json;

const MAX_STEP_COUNT: usize = 10_000;
const MAX_VALUE_BYTES: usize = 1 << 20;
const MAX_TOTAL_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(crate) struct Steps {
    /// The number of completed steps with each name.
    repetitions: HashMap<String, u32>,
    completed_count: usize,
    total_bytes: usize,
    open_name: Option<String>,
}

impl Steps {
    /// Returns the value that an earlier attempt saved. Without one, it opens the step.
    pub async fn begin_step(&mut self, context: &CallContext, name: String) -> Result<Option<String>> {
        require!(
            (1..=256).contains(&name.len()) && !name.contains('\0'),
            "a step's name must have 1 to 256 bytes, and no NUL"
        );
        context.redactor.require_no_secret(&name, "a step's name")?;
        self.require_no_open_step("another step")?;
        let saved_value = context.get_journal().load_step(&name, self.get_repetition(&name)).await?;
        match &saved_value {
            Some(value) => self.record_completion(name, validate_json(value, usize::MAX)?.max(value.len()))?,
            None => self.open_name = Some(name),
        }
        Ok(saved_value)
    }

    /// Closes the open step. If `value` is `None`, the step failed and nothing is saved.
    pub async fn finish_step(&mut self, context: &CallContext, value: Option<String>) -> Result<()> {
        let name = self.open_name.take().ok_or_else(|| HostCallError::Misuse("no step is open".into()))?;
        let Some(value) = value else { return Ok(()) };
        require!(value.len() <= MAX_VALUE_BYTES, "step {name:?} is over the limit of 1 MiB. Save a reference instead");
        let rendered_length = validate_json(&value, MAX_VALUE_BYTES).map_err(|error| {
            HostCallError::Misuse(format!("step {name:?} is not JSON that Postgres can store: {error}"))
        })?;
        context.redactor.require_no_secret(&value, "a step's value")?;
        let repetition = self.get_repetition(&name);
        self.record_completion(name.clone(), rendered_length.max(value.len()))?;
        Ok(context.get_journal().save_step(name, repetition, value).await?)
    }

    /// Saves the wake-up time as step `name`, and fails with `Suspension` if that time is in the future.
    pub async fn suspend_for(&mut self, context: &CallContext, name: String, duration_ms: u64) -> Result<()> {
        let wake_time_ms = match self.begin_step(context, name.clone()).await? {
            Some(saved_value) => saved_value
                .parse()
                .map_err(|_| HostCallError::Misuse(format!("step {name:?} was not saved as a sleep")))?,
            None => {
                let wake_time_ms = context.get_journal().get_time_ms().saturating_add(duration_ms);
                self.finish_step(context, Some(wake_time_ms.to_string())).await?;
                wake_time_ms
            }
        };
        match wake_time_ms.saturating_sub(context.get_journal().get_time_ms()) {
            0 => Ok(()),
            remaining_ms => Err(Suspension { remaining_ms }.into()),
        }
    }

    /// For an `action` that commits only with the job's success, and is lost if a retry skips the step.
    pub fn require_no_open_step(&self, action: &str) -> Result<(), HostCallError> {
        match &self.open_name {
            None => Ok(()),
            Some(name) => Err(HostCallError::Misuse(format!(
                "{action} inside step {name:?} would be skipped by a retry. Move it out of the step"
            ))),
        }
    }

    pub fn get_open_name(&self) -> Option<&str> {
        self.open_name.as_deref()
    }

    fn get_repetition(&self, name: &str) -> u32 {
        self.repetitions.get(name).copied().unwrap_or(0)
    }

    fn record_completion(&mut self, name: String, value_bytes: usize) -> Result<(), HostCallError> {
        *self.repetitions.entry(name).or_default() += 1;
        self.completed_count += 1;
        self.total_bytes += value_bytes;
        require!(
            self.completed_count <= MAX_STEP_COUNT,
            "a job has at most {MAX_STEP_COUNT} steps. Split it into child jobs"
        );
        require!(
            self.total_bytes <= MAX_TOTAL_BYTES,
            "a job's steps store at most 64 MiB in total. Save references instead"
        );
        Ok(())
    }
}

pub(crate) fn report_progress(context: &CallContext, done: u64, total: Option<u64>) {
    let clamp_to_bigint = |amount: u64| amount.min(i64::MAX as u64);
    context.get_journal().report_progress(clamp_to_bigint(done), total.map(clamp_to_bigint));
}
