//! The errors with which a host call stops its guest.
//!
//! Each becomes a trap, so the guest cannot catch it. `exit` maps it to an `ExitReason`.

use std::fmt;

pub(crate) const OVERSIZED_VALUE_MESSAGE: &str = "the result, or another value passed to the host, is over the limit of \
                                                  8 MiB. Store large data elsewhere, and return a reference to it";

#[derive(Debug)]
pub enum HostCallError {
    /// The handler violated a rule of the interface, and a retry would violate it again.
    Misuse(String),
    /// The operator has not granted the capability. The message contains the settings that would grant it.
    MissingGrant(String),
    /// The host temporarily lacks a resource that the call needs.
    Unavailable(String),
}

impl fmt::Display for HostCallError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Misuse(message) | Self::MissingGrant(message) | Self::Unavailable(message)) = self;
        formatter.write_str(message)
    }
}

impl std::error::Error for HostCallError {}

/// Returns `HostCallError::Misuse` with the formatted message, unless the condition is true.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::error::HostCallError::Misuse(format!($($message)*)).into());
        }
    };
}
pub(crate) use require;

/// Ends the attempt inside `steps.sleep`, without running a `catch` or `finally` block of the guest.
#[derive(Debug)]
pub(crate) struct Suspension {
    pub remaining_ms: u64,
}

impl fmt::Display for Suspension {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "suspended for {} ms", self.remaining_ms)
    }
}

impl std::error::Error for Suspension {}
