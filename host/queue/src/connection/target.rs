//! Resolves libpq's parameters to a list of servers, and connects to the first suitable one.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use crate::connection::conninfo::parse_connection_string;
use crate::connection::libpq_files::read_service;
use crate::connection::parameters::{IGNORED_PARAMETERS, Parameters, SUPPORTED_PARAMETERS, get_choice, get_integer};
use crate::connection::server::{ConnectOptions, Server};
use crate::connection::wire::Connection;
use crate::error::{Error, Result};

const DEFAULT_CONNECT_TIMEOUT_SECONDS: u32 = 5;

type PasswordReader = Arc<dyn Fn() -> std::io::Result<String> + Send + Sync>;

/// A parsed connection string.
///
/// It is resolved again for each connection, so a rotated password, certificate or service file takes effect.
#[derive(Clone)]
pub struct Target {
    /// From the connection string only. `resolve` adds the service file and the environment.
    parameters: Parameters,
    login: Option<(String, PasswordReader)>,
    /// Server settings for a long-lived session, from the keepalive parameters.
    pub(crate) keepalives: Vec<(&'static str, u32)>,
}

pub(crate) struct Session {
    pub connection: Connection,
    /// Whether `default_transaction_isolation` is `read committed`.
    pub is_read_committed: bool,
}

struct ResolvedTarget {
    servers: Vec<Server>,
    options: ConnectOptions,
    connect_timeout: Duration,
    requires_standby: bool,
}

impl FromStr for Target {
    type Err = Error;

    /// If `text` is empty, all parameters come from the `PG*` environment variables.
    fn from_str(text: &str) -> Result<Self> {
        let parse_target = || {
            let mut target = Self { parameters: parse_connection_string(text)?, login: None, keepalives: Vec::new() };
            target.keepalives = get_keepalives(&target.resolve()?.options.parameters)?;
            Ok(target)
        };
        parse_target().map_err(Error::ConnectionString)
    }
}

impl Target {
    /// Returns a target for the same servers and database that logs in as `user`.
    ///
    /// `read_password` runs for each connection.
    pub fn with_login(
        &self,
        user: &str,
        read_password: impl Fn() -> std::io::Result<String> + Send + Sync + 'static,
    ) -> Self {
        Self { login: Some((user.into(), Arc::new(read_password))), ..self.clone() }
    }

    /// The connection string takes precedence over the service file, and that over the environment.
    fn resolve(&self) -> std::result::Result<ResolvedTarget, String> {
        let variables = SUPPORTED_PARAMETERS
            .iter()
            .filter_map(|(key, variable)| Some(((*key).into(), std::env::var(variable).ok()?)));
        let mut parameters: Parameters = variables.collect();
        let service = self.parameters.get("service").or(parameters.get("service")).filter(|name| !name.is_empty());
        let service_parameters = service.map(|name| read_service(name)).transpose()?.unwrap_or_default();
        for mut overrides in [service_parameters, self.parameters.clone()] {
            if overrides.get("requiressl").is_some_and(|value| value == "1") {
                overrides.entry("sslmode".into()).or_insert("require".into());
            }
            parameters.extend(overrides);
        }
        parameters.retain(|key, value| !value.is_empty() && !IGNORED_PARAMETERS.contains(&key.as_str()));
        if let Some((user, read_password)) = &self.login {
            let password = read_password().map_err(|error| error.to_string())?;
            parameters.extend([("user".into(), user.clone()), ("password".into(), password)]);
        }

        if let Some(unknown) =
            parameters.keys().find(|key| !SUPPORTED_PARAMETERS.iter().any(|(supported, _)| supported == key))
        {
            let supported: Vec<&str> = SUPPORTED_PARAMETERS.iter().map(|(key, _)| *key).collect();
            return Err(format!("{unknown:?} is not a supported parameter; these are: {}", supported.join(", ")));
        }
        if get_choice(&parameters, "gssencmode", &["disable", "prefer", "require"])? == Some("require") {
            return Err("gssencmode=require is not supported. Replace it with sslmode=verify-full".into());
        }
        if parameters.get("min_protocol_version").is_some_and(|version| version != "3.0") {
            return Err("wasmill uses protocol 3.0. Remove min_protocol_version and PGMINPROTOCOLVERSION".into());
        }
        let session_types = ["any", "read-write", "primary", "prefer-standby", "read-only", "standby"];
        let session_type = get_choice(&parameters, "target_session_attrs", &session_types)?;
        let timeout_seconds = get_integer(&parameters, "connect_timeout")?
            .filter(|seconds| *seconds > 0)
            .unwrap_or(DEFAULT_CONNECT_TIMEOUT_SECONDS);
        Ok(ResolvedTarget {
            servers: list_servers(&parameters)?,
            connect_timeout: Duration::from_secs(timeout_seconds.into()),
            requires_standby: matches!(session_type, Some("read-only" | "standby")),
            options: ConnectOptions::from_parameters(parameters)?,
        })
    }

    /// Connects to the first writable server, or to the first standby if `target_session_attrs` requests one.
    pub(crate) async fn connect(&self) -> Result<Session> {
        let ResolvedTarget { servers, options, connect_timeout, requires_standby } =
            self.resolve().map_err(Error::Connect)?;
        let mut error_messages = Vec::new();
        for server in servers {
            // Boxed, because the TLS state would enlarge the future of every call that might connect.
            let connect = Box::pin(open_session(&server, &options));
            let error_message = match tokio::time::timeout(connect_timeout, connect).await {
                Ok(Ok((session, is_read_only))) if is_read_only == requires_standby => return Ok(session),
                Ok(Ok((_, true))) => "it is a standby or read-only, and wasmill needs the primary".to_owned(),
                Ok(Ok((_, false))) => "it is not a standby".to_owned(),
                Ok(Err(Error::Server { message, .. } | Error::Connect(message) | Error::Connection(message))) => {
                    message
                }
                Ok(Err(error)) => error.to_string(),
                Err(_) => format!("no response within {connect_timeout:?} (connect_timeout)"),
            };
            error_messages.push(format!("{server}: {error_message}"));
        }
        Err(Error::Connect(error_messages.join("; ")))
    }
}

/// Also returns whether the server is read-only.
async fn open_session(server: &Server, options: &ConnectOptions) -> Result<(Session, bool)> {
    let mut connection = server.connect(options).await?;
    let statement = "select current_setting('transaction_read_only'), current_setting('default_transaction_isolation')";
    let rows = connection.fetch_rows(statement).await?;
    let row = rows.first().ok_or_else(|| Error::Decode("expected one row, but received none".into()))?;
    Ok((Session { connection, is_read_committed: row.get_text(1)? == "read committed" }, row.get_text(0)? == "on"))
}

fn get_keepalives(parameters: &Parameters) -> std::result::Result<Vec<(&'static str, u32)>, String> {
    if get_integer(parameters, "keepalives")? == Some(0) {
        return Ok(Vec::new());
    }
    let settings = [
        ("keepalives_idle", "tcp_keepalives_idle", 30),
        ("keepalives_interval", "tcp_keepalives_interval", 10),
        ("keepalives_count", "tcp_keepalives_count", 3),
        ("tcp_user_timeout", "tcp_user_timeout", 60_000),
    ];
    settings
        .into_iter()
        .map(|(key, setting, default)| Ok((setting, get_integer(parameters, key)?.unwrap_or(default))))
        .collect()
}

fn list_servers(parameters: &Parameters) -> std::result::Result<Vec<Server>, String> {
    let split_list =
        |key: &str| parameters.get(key).map_or(vec![""], |value| value.split(',').map(str::trim).collect());
    let (hosts, addresses, ports) = (split_list("host"), split_list("hostaddr"), split_list("port"));
    let host_count = hosts.len().max(addresses.len());
    if ports.len() != 1 && ports.len() != host_count {
        return Err(format!(
            "there are {host_count} hosts and {} ports; specify one port, or one for each host",
            ports.len()
        ));
    }
    let mut servers = Vec::new();
    for index in 0..host_count {
        let port = Some(ports[index.min(ports.len() - 1)]).filter(|port| !port.is_empty()).unwrap_or("5432");
        let port = port.parse().map_err(|_| "a port is not a number from 0 to 65535")?;
        servers.push(Server::new(hosts.get(index).unwrap_or(&""), addresses.get(index).unwrap_or(&""), port));
    }
    if parameters.get("load_balance_hosts").is_some_and(|value| value == "random") {
        fastrand::shuffle(&mut servers);
    }
    Ok(servers)
}
