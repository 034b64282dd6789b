//! libpq's connection parameters, and typed access to their values.

use std::collections::BTreeMap;

pub(super) type Parameters = BTreeMap<String, String>;

/// Each parameter, with the environment variable that supplies its default.
pub(super) const SUPPORTED_PARAMETERS: &[(&str, &str)] = &[
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("service", "PGSERVICE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("sslmode", "PGSSLMODE"),
    ("requiressl", "PGREQUIRESSL"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslsni", "PGSSLSNI"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("gssencmode", "PGGSSENCMODE"),
    ("min_protocol_version", "PGMINPROTOCOLVERSION"),
    ("keepalives", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    ("keepalives_count", ""),
    ("tcp_user_timeout", ""),
];

/// libpq parameters that do not affect security, and have no effect here.
pub(super) const IGNORED_PARAMETERS: &[&str] = &[
    "client_encoding",
    "fallback_application_name",
    "gssdelegation",
    "gsslib",
    "krbsrvname",
    "max_protocol_version",
    "sslcompression",
    "sslpassword",
];

/// Returns the value of `key`, which must be one of `choices` if it is set.
pub(super) fn get_choice(
    parameters: &Parameters,
    key: &str,
    choices: &[&'static str],
) -> Result<Option<&'static str>, String> {
    let Some(value) = parameters.get(key) else { return Ok(None) };
    let choice = choices.iter().copied().find(|choice| choice == value);
    choice.map(Some).ok_or_else(|| format!("{key} must be one of {}", choices.join(", ")))
}

pub(super) fn get_integer(parameters: &Parameters, key: &str) -> Result<Option<u32>, String> {
    parameters
        .get(key)
        .map(|value| value.parse())
        .transpose()
        .map_err(|_| format!("{key} must be a non-negative integer"))
}
