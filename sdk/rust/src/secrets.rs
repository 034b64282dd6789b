//! The `[secrets]` of the plugin's `.toml`.
//!
//! ```
//! use wasmill_sdk::{Job, Result, json, secrets, testing::Test};
//!
//! fn get_key_length(_: Job) -> Result<usize> {
//!     Ok(secrets::get("api_key").len())
//! }
//!
//! assert_eq!(Test::default().secret("api_key", "sk-12345").run(get_key_length, ()), Ok(json!(8)));
//! ```

/// Returns the secret `name`. The host redacts it in the attempt's log, error and result.
///
/// If `name` is not granted, the host ends the attempt and reschedules the job, which does not count as a failure.
pub fn get(name: &str) -> String {
    crate::host::secrets::get(name)
}
