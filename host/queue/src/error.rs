use std::time::Duration;

pub type Result<T> = std::result::Result<T, Error>;

/// No message here contains a password, and none quotes a statement.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("invalid connection string: {0}")]
    ConnectionString(String),
    #[error("cannot connect to Postgres: {0}")]
    Connect(String),
    #[error("Postgres did not respond within {0:?}")]
    Timeout(Duration),
    #[error(
        "a test notification never arrived. Behind a transaction pooler, give --listen-url a direct or \
         session-mode path to the same database"
    )]
    ProbeTimeout,
    #[error("{0}")]
    Schema(String),
    #[error("{message}{}", .hint.as_ref().map(|hint| format!(". {hint}")).unwrap_or_default())]
    Server { code: String, message: String, hint: Option<String> },
    #[error("lost the connection to Postgres: {0}")]
    Connection(String),
    #[error("cannot decode a response from Postgres: {0}")]
    Decode(String),
}

impl Error {
    pub(crate) fn has_code(&self, prefixes: &[&str]) -> bool {
        matches!(self, Self::Server { code, .. } if prefixes.iter().any(|prefix| code.starts_with(prefix)))
    }

    pub fn is_unreachable(&self) -> bool {
        matches!(self, Self::Connect(_) | Self::Connection(_) | Self::Timeout(_))
    }

    pub fn is_not_found(&self) -> bool {
        self.has_code(&["P0002"])
    }

    pub fn is_forbidden(&self) -> bool {
        self.has_code(&["42501"])
    }

    /// A handler's transaction was rolled back, because another transaction is cancelling its job.
    pub fn is_cancel_pending(&self) -> bool {
        self.has_code(&["57000"])
    }

    /// The statement exceeded its timeout.
    pub fn is_statement_timeout(&self) -> bool {
        self.has_code(&["57014"])
    }

    /// Postgres cannot store a value, and would reject it again.
    pub fn is_invalid_data(&self) -> bool {
        // Some conversions between encodings fail with feature_not_supported.
        self.has_code(&["22", "54", "0A"])
    }

    /// One row of a batch, or the batch's size, may be the cause. A smaller batch may then succeed.
    pub fn may_depend_on_rows(&self) -> bool {
        self.is_invalid_data() || self.is_statement_timeout() || self.has_code(&["23", "53200", "P0", "XX"])
    }

    /// A read-only error means that the server has become a standby in a failover.
    pub fn leaves_session_usable(&self) -> bool {
        matches!(self, Self::Server { .. }) && !self.has_code(&["08", "25", "53", "57", "58", "XX"])
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Connection(error.to_string())
    }
}

impl Error {
    pub(crate) fn from_response(code: String, message: &str, hint: Option<String>) -> Self {
        let hint = match code.as_str() {
            "3F000" => Some("Run `wasmill migrate` to create it."),
            "42501" => Some("The schema's owner gives access with `wasmill grant ROLE enqueue|read|operate|host|sql`."),
            _ => hint.as_deref(),
        };
        let message = message.trim_start_matches("wasmill: ").to_owned();
        Self::Server { code, message, hint: hint.map(str::to_owned) }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Decode(error.to_string())
    }
}
