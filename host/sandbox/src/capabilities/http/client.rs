//! Pooled HTTP clients that connect only to allowed addresses.

use std::error::Error;
use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::grants::address_policy::{AddressScope, Network, is_address_allowed};

/// Must be called before the process builds any HTTP client.
pub fn install_tls_provider() {
    #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// One plugin version's clients, each built on first use.
///
/// Each `AddressScope` has its own connection pool, so a request never reuses a connection outside its scope.
#[derive(Default)]
pub(crate) struct HttpClients {
    public: OnceLock<Result<reqwest::Client, String>>,
    public_or_networks: OnceLock<Result<reqwest::Client, String>>,
}

impl HttpClients {
    /// `networks` must be the same in every call.
    pub(super) fn get_client(&self, scope: AddressScope, networks: &[Network]) -> Result<&reqwest::Client, String> {
        let client = match scope {
            AddressScope::Public => self.public.get_or_init(|| build_client(&[])),
            AddressScope::PublicOrNetworks => self.public_or_networks.get_or_init(|| build_client(networks)),
        };
        client.as_ref().map_err(String::clone)
    }
}

fn build_client(networks: &[Network]) -> Result<reqwest::Client, String> {
    let builder = reqwest::Client::builder()
        .dns_resolver(FilteringResolver { networks: networks.into() })
        // A proxy would bypass the resolver, and each redirect must be authorized separately.
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        // Many firewalls reject a request without a user agent.
        .user_agent(concat!("wasmill/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(30))
        .pool_idle_timeout(Duration::from_secs(30));
    builder.build().map_err(|error| format_error_chain(&error))
}

/// A host name resolved only to denied addresses, of which this is the first.
#[derive(Debug)]
pub(super) struct PrivateAddressError(pub IpAddr);

impl fmt::Display for PrivateAddressError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} is not a public address", self.0)
    }
}

impl Error for PrivateAddressError {}

/// The client connects only to the addresses that this returns, which prevents DNS rebinding.
struct FilteringResolver {
    networks: Arc<[Network]>,
}

impl Resolve for FilteringResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let networks = self.networks.clone();
        Box::pin(async move {
            let addresses = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let (allowed, denied): (Vec<SocketAddr>, Vec<_>) =
                addresses.partition(|address| is_address_allowed(&networks, address.ip()));
            match denied.first() {
                Some(address) if allowed.is_empty() => Err(PrivateAddressError(address.ip()).into()),
                _ => Ok(Box::new(allowed.into_iter()) as Addrs),
            }
        })
    }
}

/// Yields `error` and then each of its sources.
pub(super) fn iterate_error_chain<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

pub(super) fn format_error_chain(error: &(dyn Error + 'static)) -> String {
    iterate_error_chain(error).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
