//! The host's imports, with one module for each interface. In a native build, fakes implement them.

#[cfg(not(target_family = "wasm"))]
pub mod fake;
#[cfg(all(target_family = "wasm", not(feature = "files")))]
mod libc;
#[cfg(target_family = "wasm")]
mod wasm;

use std::time::Duration;

#[cfg(not(target_family = "wasm"))]
pub use fake::*;
#[cfg(target_family = "wasm")]
pub use wasm::*;

/// Saturates at `u64::MAX`.
pub fn to_milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
