//! Deserializes the args, calls the handler and serializes its result, both in the sandbox and in unit tests.

use std::io::Write;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::job::Job;
use crate::json::parse_json;

pub(crate) fn run_handler<Args: DeserializeOwned, Output: Serialize>(
    handler: impl FnOnce(Job<Args>) -> Result<Output>,
    args: &str,
) -> Result<String> {
    crate::logging::install_logger();
    // A job's args never change, so a retry would fail too.
    let args = parse_json(args).map_err(|error| Error::fail(format!("cannot deserialize the job's args: {error}")))?;
    let output = handler(Job { args });
    // Nothing else flushes `print!` output without a trailing newline.
    let _ = std::io::stdout().flush();
    serde_json::to_string(&output?).map_err(|error| Error::fail(format!("the result is not JSON: {error}")))
}
