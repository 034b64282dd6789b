use std::fmt::{self, Display};
use std::time::Duration;

/// The result of a handler.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The reason that an attempt ended without a result.
///
/// ```
/// # use std::time::Duration;
/// # use wasmill_sdk::{Error, Result};
/// fn check_status(status: u16) -> Result<()> {
///     match status {
///         200 => Ok(()),
///         202 => Err(Error::snooze(Duration::from_secs(30))),
///         429 => Err(Error::retry_after(Duration::from_secs(60), "rate limited")),
///         400..500 => Err(Error::fail("the request is invalid")),
///         _ => Err(Error::retry("the service is unavailable")),
///     }
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// Counts toward `max_attempts`. If `delay` is `None`, the host applies its backoff.
    Retry { message: String, delay: Option<Duration> },
    /// Fails the job without a retry.
    Fail(String),
    /// Runs the job again after the delay. It does not count toward `max_attempts`.
    Snooze(Duration),
}

impl Error {
    /// Retries the job after the host's backoff.
    pub fn retry(message: impl Display) -> Self {
        Self::Retry { message: message.to_string(), delay: None }
    }

    /// Retries the job after `delay`.
    pub fn retry_after(delay: Duration, message: impl Display) -> Self {
        Self::Retry { message: message.to_string(), delay: Some(delay) }
    }

    /// Fails the job without a retry.
    pub fn fail(message: impl Display) -> Self {
        Self::Fail(message.to_string())
    }

    /// Runs the job again after `delay`, without counting a failure.
    pub fn snooze(delay: Duration) -> Self {
        Self::Snooze(delay)
    }
}

/// Makes `?` convert standard errors, boxed errors, `anyhow::Error` and strings to a retry. The message
/// includes the chain of sources.
impl<E: Into<Box<dyn std::error::Error>>> From<E> for Error {
    fn from(error: E) -> Self {
        let error = error.into();
        let causes = std::iter::successors(Some(&*error), |error| error.source());
        Self::retry(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Retry { message, .. } | Self::Fail(message) => formatter.write_str(message),
            Self::Snooze(delay) => write!(formatter, "snoozed for {delay:?}"),
        }
    }
}
