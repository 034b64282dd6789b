//! The `[http]` table: which origins a handler may reach, and with what limits and credentials.

use anyhow::Context;
use bytesize::ByteSize;
use http::{HeaderName, HeaderValue};
use serde::Deserialize;

use crate::grants::address_policy::{AllowRule, Network, Origin};
use crate::grants::secrets::SecretSource;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpGrant {
    pub(crate) allow: Vec<AllowRule>,
    /// The private networks to which the host name of a listed origin may resolve.
    pub(crate) networks: Vec<Network>,
    /// Per attempt.
    pub(crate) max_requests: u32,
    /// Per attempt, for the sum of the bytes sent and received.
    pub(crate) max_bytes: ByteSize,
    pub(crate) follow_redirects: bool,
    pub(crate) credentials: Vec<Credential>,
    /// If set, every request is denied with this message.
    #[serde(skip)]
    pub(crate) denial_message: Option<String>,
}

impl Default for HttpGrant {
    fn default() -> Self {
        Self {
            allow: Vec::new(),
            networks: Vec::new(),
            max_requests: 1000,
            max_bytes: ByteSize::gib(10),
            follow_redirects: true,
            credentials: Vec::new(),
            denial_message: None,
        }
    }
}

/// A header that the host adds for one origin.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Credential {
    pub origin: Origin,
    header: String,
    #[serde(default)]
    prefix: String,
    secret: SecretSource,
}

impl Credential {
    /// Returns the header's name, its value, and the secret that the value contains.
    pub fn read_header(&self) -> anyhow::Result<(HeaderName, HeaderValue, String)> {
        let secret = self.secret.read()?;
        let mut value = HeaderValue::try_from(format!("{}{secret}", self.prefix))?;
        value.set_sensitive(true);
        Ok((self.header.parse()?, value, secret))
    }
}

impl HttpGrant {
    pub fn deny_all(message: &str) -> Self {
        Self { denial_message: Some(message.into()), ..Self::default() }
    }

    pub(super) fn check_credentials(&self) -> anyhow::Result<()> {
        self.credentials
            .iter()
            .try_for_each(|credential| credential.read_header().map(drop))
            .context("[[http.credentials]]")
    }
}
