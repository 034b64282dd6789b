use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::host::context;
use crate::json::parse_json;

/// The job that a handler is running.
#[derive(Debug)]
#[non_exhaustive]
pub struct Job<Args = Value> {
    pub args: Args,
}

impl<Args> Job<Args> {
    /// The job's id, as `enqueue` returned it.
    pub fn id(&self) -> i64 {
        context::id()
    }

    /// The attempt number. It starts at 1, and includes attempts that were snoozed, released or lost.
    pub fn attempt(&self) -> u32 {
        context::attempt()
    }

    /// The tenant that the job was enqueued for.
    pub fn tenant(&self) -> Option<String> {
        context::tenant()
    }

    /// The time at which this attempt times out.
    pub fn deadline(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_millis(context::deadline())
    }

    /// A key that is the same for every attempt of this job and for copies made by `retry`. A job may run more
    /// than once, so pass it to services that deduplicate requests.
    pub fn idempotency_key(&self) -> String {
        context::idempotency_key()
    }

    /// The `meta` that the job was enqueued with, or null.
    ///
    /// # Panics
    /// If a `Value` would round one of its numbers. [`Self::parse_meta`] can read such numbers.
    pub fn meta(&self) -> Value {
        self.parse_meta()
            .unwrap_or_else(|error| panic!("{error}. Use `job.parse_meta()` to deserialize it into a type"))
    }

    /// Deserializes the job's `meta`. An error fails the job.
    pub fn parse_meta<T: DeserializeOwned>(&self) -> Result<T> {
        parse_json(context::meta().as_deref().unwrap_or("null"))
            .map_err(|error| Error::fail(format!("cannot deserialize the job's meta: {error}")))
    }
}
