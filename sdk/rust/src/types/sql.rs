//! The error of an SQL call.

use std::fmt;

/// A failed SQL call. The call was rolled back, and the handler may continue in the same transaction.
#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    /// The SQLSTATE, such as `23505` for a duplicate key.
    pub code: String,
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} (SQLSTATE {})", self.message, self.code)
    }
}

impl std::error::Error for Error {}
