//! The `[config]` table of the plugin's `.toml`.
//!
//! ```
//! use wasmill_sdk::{Job, Result, config, json, testing::Test};
//!
//! #[derive(serde::Deserialize)]
//! struct Config {
//!     greeting: String,
//! }
//!
//! fn greet(_: Job) -> Result<String> {
//!     Ok(config::get::<Config>()?.greeting)
//! }
//!
//! assert_eq!(Test::default().config(json!({ "greeting": "Hi" })).run(greet, ()), Ok(json!("Hi")));
//! ```

use crate::error::{Error, Result};

/// Deserializes the table. An error retries the job, because the operator can correct the file before the next attempt.
pub fn get<T: serde::de::DeserializeOwned>() -> Result<T> {
    serde_json::from_str(&crate::host::config::get())
        .map_err(|error| Error::retry(format!("cannot deserialize [config]: {error}")))
}
