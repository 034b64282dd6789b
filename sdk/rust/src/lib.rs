//! Write a wasmill job handler as a single function.
//!
//! ```
//! use wasmill_sdk::{Job, Result, handler};
//!
//! #[derive(serde::Deserialize)]
//! struct Args {
//!     name: String,
//! }
//!
//! #[handler]
//! fn hello(job: Job<Args>) -> Result<String> {
//!     wasmill_sdk::info!("attempt {}", job.attempt());
//!     Ok(format!("Hello, {}!", job.args.name))
//! }
//! ```
//!
//! Returning `Err` retries the job, and `?` works on any standard error. See [`Error`] for how to fail
//! without a retry or to snooze, and [`testing`] for unit tests.

#[cfg(target_family = "wasm")]
#[doc(hidden)]
pub mod bindings;
pub mod config;
mod error;
#[doc(hidden)]
pub mod export;
#[cfg(feature = "files")]
pub mod files;
mod host;
pub mod http;
mod job;
mod json;
mod logging;
mod run;
pub mod secrets;
pub mod sql;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod types;
mod workflow;

pub use error::{Error, Result};
pub use job::Job;
pub use log::{debug, error, info, warn};
pub use serde_json::value::RawValue;
pub use serde_json::{Value, json};
pub use wasmill_sdk_macros::handler;
pub use workflow::{Child, ChildOptions, Parent};
