//! Responds to the server's authentication request, within what `require_auth` and `channel_binding` allow.

use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, SCRAM_SHA_256_PLUS, ScramSha256};
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;

use crate::connection::parameters::{Parameters, get_choice};
use crate::connection::wire::{Connection, decode_error};
use crate::error::{Error, Result};

const METHODS: [&str; 7] = ["password", "md5", "gss", "sspi", "scram-sha-256", "oauth", "none"];

pub(super) struct AuthenticationPolicy {
    allowed_methods: Vec<&'static str>,
    channel_binding: &'static str,
}

pub(super) struct Credentials<'a> {
    pub user: &'a str,
    pub password: Option<&'a str>,
    /// The `tls-server-end-point` hash of the server's certificate.
    pub certificate_hash: Option<Vec<u8>>,
}

impl AuthenticationPolicy {
    pub fn from_parameters(parameters: &Parameters) -> std::result::Result<Self, String> {
        let mut allowed_methods = METHODS.to_vec();
        if let Some(list) = parameters.get("require_auth") {
            let is_negated = list.starts_with('!');
            let parse_entry = |entry: &str| {
                let name = if is_negated { entry.strip_prefix('!')? } else { entry };
                METHODS.into_iter().find(|method| *method == name)
            };
            let listed: Vec<&str> = list.split(',').map(parse_entry).collect::<Option<_>>().ok_or_else(|| {
                format!("require_auth must list methods from {}, with `!` before all or none", METHODS.join(", "))
            })?;
            allowed_methods.retain(|method| listed.contains(method) != is_negated);
        }
        let channel_binding = get_choice(parameters, "channel_binding", &["disable", "prefer", "require"])?;
        Ok(Self { allowed_methods, channel_binding: channel_binding.unwrap_or("prefer") })
    }

    /// Runs before any password is sent.
    fn check_method(&self, method: &str, is_channel_bound: bool) -> Result<()> {
        let message = if !self.allowed_methods.contains(&method) {
            "require_auth does not allow it. Change the method in pg_hba.conf, or change require_auth"
        } else if self.channel_binding == "require" && !is_channel_bound {
            "channel_binding=require needs scram-sha-256 over TLS, with an RSA or ECDSA certificate. Configure \
             the server for that, or replace the parameter with sslmode=verify-full"
        } else {
            return Ok(());
        };
        Err(Error::Connect(format!("the server's authentication method is {method:?}, and {message}")))
    }

    /// Returns after `AuthenticationOk`.
    pub async fn authenticate(&self, connection: &mut Connection, credentials: Credentials<'_>) -> Result<()> {
        let get_password = || {
            let message = "the server requires a password. Set `password` or PGPASSWORD, or add it to ~/.pgpass";
            credentials.password.map(str::as_bytes).ok_or_else(|| Error::Connect(message.into()))
        };
        let mut response = BytesMut::new();
        match receive_request(connection).await? {
            Message::AuthenticationOk => return self.check_method("none", false),
            Message::AuthenticationCleartextPassword => {
                self.check_method("password", false)?;
                frontend::password_message(get_password()?, &mut response)?;
                connection.send_bytes(&response).await?;
            }
            Message::AuthenticationMd5Password(body) => {
                self.check_method("md5", false)?;
                let hash = md5_hash(credentials.user.as_bytes(), get_password()?, body.salt());
                frontend::password_message(hash.as_bytes(), &mut response)?;
                connection.send_bytes(&response).await?;
            }
            Message::AuthenticationSasl(body) => {
                let offered: Vec<&str> = body.mechanisms().collect()?;
                let hash = credentials.certificate_hash.filter(|_| self.channel_binding != "disable");
                let (mechanism, binding) = match hash {
                    Some(hash) if offered.contains(&SCRAM_SHA_256_PLUS) => {
                        (SCRAM_SHA_256_PLUS, ChannelBinding::tls_server_end_point(hash))
                    }
                    _ if !offered.contains(&SCRAM_SHA_256) => return Err(create_unsupported_method_error()),
                    // This flag lets the server detect that its offer of channel binding was removed in transit.
                    Some(_) => (SCRAM_SHA_256, ChannelBinding::unrequested()),
                    None => (SCRAM_SHA_256, ChannelBinding::unsupported()),
                };
                self.check_method("scram-sha-256", mechanism == SCRAM_SHA_256_PLUS)?;
                run_scram(connection, mechanism, ScramSha256::new(get_password()?, binding)).await?;
            }
            _ => return Err(create_unsupported_method_error()),
        }
        match receive_request(connection).await? {
            Message::AuthenticationOk => Ok(()),
            _ => Err(Error::Connect("the server sent a second authentication request".into())),
        }
    }
}

fn create_unsupported_method_error() -> Error {
    let message = "the server's authentication method is not supported. In pg_hba.conf, use scram-sha-256 or cert";
    Error::Connect(message.into())
}

/// Succeeds only if the server proves that it knows the password too.
async fn run_scram(connection: &mut Connection, mechanism: &str, mut scram: ScramSha256) -> Result<()> {
    let create_error = || Error::Connect("the server did not complete the SCRAM exchange".into());
    let mut response = BytesMut::new();
    frontend::sasl_initial_response(mechanism, scram.message(), &mut response)?;
    connection.send_bytes(&response.split()).await?;
    let Message::AuthenticationSaslContinue(body) = receive_request(connection).await? else {
        return Err(create_error());
    };
    scram.update(body.data())?;
    frontend::sasl_response(scram.message(), &mut response)?;
    connection.send_bytes(&response).await?;
    let Message::AuthenticationSaslFinal(body) = receive_request(connection).await? else { return Err(create_error()) };
    Ok(scram.finish(body.data())?)
}

async fn receive_request(connection: &mut Connection) -> Result<Message> {
    loop {
        match connection.receive_message().await? {
            Message::ErrorResponse(body) => return Err(decode_error(&body)),
            Message::NoticeResponse(_) => {}
            message => return Ok(message),
        }
    }
}
