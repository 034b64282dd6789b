//! Opens an authenticated connection to one server.

use std::fmt;
use std::path::{Path, PathBuf};

use bytes::BytesMut;
use nix::unistd::{Uid, User};
use postgres_protocol::message::frontend;
use tokio::net::{TcpStream, UnixStream};

use crate::connection::authentication::{AuthenticationPolicy, Credentials};
use crate::connection::libpq_files::{find_home_file, read_password};
use crate::connection::parameters::Parameters;
use crate::connection::tls::handshake::{NegotiationResult, negotiate_tls};
use crate::connection::tls::settings::TlsSettings;
use crate::connection::wire::{Connection, Stream};
use crate::error::{Error, Result};

const DEFAULT_SOCKET_DIRECTORIES: [&str; 2] = ["/var/run/postgresql", "/tmp"];

pub(super) struct Server {
    /// The name to match against the certificate and the password file.
    host: String,
    /// A host name, an IP address or a socket directory.
    address: String,
    port: u16,
}

/// The options that apply to every server of a connection string.
pub(super) struct ConnectOptions {
    pub parameters: Parameters,
    user: String,
    tls: TlsSettings,
    authentication: AuthenticationPolicy,
}

impl ConnectOptions {
    pub fn from_parameters(parameters: Parameters) -> std::result::Result<Self, String> {
        let user = parameters.get("user").cloned().or_else(|| get_user_name(Uid::effective()));
        Ok(Self {
            tls: TlsSettings::from_parameters(&parameters)?,
            authentication: AuthenticationPolicy::from_parameters(&parameters)?,
            user: user.ok_or("this process's user ID has no name. Set `user` or PGUSER")?,
            parameters,
        })
    }
}

fn get_user_name(id: Uid) -> Option<String> {
    Some(User::from_uid(id).ok()??.name)
}

impl fmt::Display for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.address, self.port)
    }
}

impl Server {
    /// `host` and `hostaddr` may be empty.
    pub fn new(host: &str, hostaddr: &str, port: u16) -> Self {
        let find_default_host = || {
            let has_socket = |directory: &&str| get_socket_path(directory, port).exists();
            DEFAULT_SOCKET_DIRECTORIES.into_iter().find(has_socket).unwrap_or("localhost")
        };
        let address = [hostaddr, host].into_iter().find(|name| !name.is_empty()).unwrap_or_else(find_default_host);
        Self { host: if host.is_empty() { address } else { host }.into(), address: address.into(), port }
    }

    fn is_unix_socket(&self) -> bool {
        self.address.starts_with('/')
    }

    /// As in libpq, a Unix socket never uses TLS, and `allow` and `prefer` fall back to their second choice.
    pub async fn connect(&self, options: &ConnectOptions) -> Result<Connection> {
        let mode = if self.is_unix_socket() { "disable" } else { options.tls.mode };
        let is_tls_optional = matches!(mode, "allow" | "prefer");
        let stream = self.open_socket(options).await?;
        let first_error = match mode {
            "disable" => return self.log_in_without_tls(stream, options).await,
            "allow" => match self.log_in_without_tls(stream, options).await {
                Err(error) if is_rejected_by_hba(&error) => error,
                result => return result,
            },
            _ => match negotiate_tls(stream, &self.host, &options.tls).await? {
                NegotiationResult::Encrypted { stream, certificate_hash } => {
                    match self.log_in(stream, certificate_hash, options).await {
                        Err(error) if is_tls_optional && is_rejected_by_hba(&error) => error,
                        result => return result,
                    }
                }
                NegotiationResult::Declined(stream) if is_tls_optional => {
                    return self.log_in_without_tls(stream, options).await;
                }
                NegotiationResult::Declined(_) => {
                    return Err(Error::Connect(format!("sslmode={mode} needs TLS. Set ssl=on in postgresql.conf")));
                }
                NegotiationResult::UntrustedCertificate(message) if is_tls_optional => Error::Connect(message),
                NegotiationResult::UntrustedCertificate(message) => return Err(Error::Connect(message)),
            },
        };
        let stream = self.open_socket(options).await?;
        let result = match mode {
            "allow" => match negotiate_tls(stream, &self.host, &options.tls).await? {
                NegotiationResult::Encrypted { stream, certificate_hash } => {
                    self.log_in(stream, certificate_hash, options).await
                }
                _ => return Err(first_error),
            },
            _ => self.log_in_without_tls(stream, options).await,
        };
        result.map_err(|error| if is_rejected_by_hba(&error) { first_error } else { error })
    }

    async fn open_socket(&self, options: &ConnectOptions) -> Result<Box<dyn Stream>> {
        if !self.is_unix_socket() {
            let stream = TcpStream::connect((self.address.as_str(), self.port)).await?;
            stream.set_nodelay(true)?;
            return Ok(Box::new(stream));
        }
        let stream = UnixStream::connect(get_socket_path(&self.address, self.port)).await?;
        if let Some(expected) = options.parameters.get("requirepeer") {
            let actual = get_user_name(stream.peer_cred()?.uid().into()).unwrap_or_default();
            if actual != *expected {
                return Err(Error::Connect(format!("requirepeer is {expected:?}, but the server runs as {actual:?}")));
            }
        }
        Ok(Box::new(stream))
    }

    async fn log_in_without_tls(&self, stream: Box<dyn Stream>, options: &ConnectOptions) -> Result<Connection> {
        if options.tls.requires_client_certificate {
            return Err(Error::Connect("sslcertmode=require needs TLS, which this connection does not use".into()));
        }
        self.log_in(stream, None, options).await
    }

    async fn log_in(
        &self,
        stream: Box<dyn Stream>,
        certificate_hash: Option<Vec<u8>>,
        options: &ConnectOptions,
    ) -> Result<Connection> {
        let get_parameter = |key| options.parameters.get(key).map(String::as_str);
        let (user, database) = (options.user.as_str(), get_parameter("dbname").unwrap_or(&options.user));
        // Stock PgBouncer accepts all of these but `options`.
        let mut startup = vec![
            ("user", user),
            ("database", database),
            ("application_name", get_parameter("application_name").unwrap_or("wasmill")),
            ("client_encoding", "UTF8"),
            ("DateStyle", "ISO, MDY"),
            ("TimeZone", "UTC"),
        ];
        startup.extend(get_parameter("options").map(|value| ("options", value)));
        let (mut connection, mut request) = (Connection::new(stream), BytesMut::new());
        frontend::startup_message(startup, &mut request)?;
        connection.send_bytes(&request).await?;

        let password = get_parameter("password").map(str::to_owned).or_else(|| {
            let path = get_parameter("passfile").map(PathBuf::from).or_else(|| find_home_file(".pgpass"))?;
            let read_for_host = |host| read_password(&path, [host, &self.port.to_string(), database, user]);
            let is_default_socket = DEFAULT_SOCKET_DIRECTORIES.contains(&self.host.as_str());
            read_for_host(&self.host).or_else(|| is_default_socket.then(|| read_for_host("localhost"))?)
        });
        let credentials = Credentials { user, password: password.as_deref(), certificate_hash };
        options.authentication.authenticate(&mut connection, credentials).await?;
        connection.wait_until_ready(drop).await?;
        Ok(connection)
    }
}

fn get_socket_path(directory: &str, port: u16) -> PathBuf {
    Path::new(directory).join(format!(".s.PGSQL.{port}"))
}

/// An incorrect password has a different SQLSTATE, and is not sent again without TLS.
fn is_rejected_by_hba(error: &Error) -> bool {
    error.has_code(&["28000"])
}
