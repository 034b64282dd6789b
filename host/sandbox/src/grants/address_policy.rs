//! Decides which URLs and IP addresses an HTTP grant allows. It performs no I/O.

use std::net::{IpAddr, Ipv4Addr};

use ip_network::{IpNetwork, Ipv4Network, Ipv6Network};
use reqwest::Url;
use serde::Deserialize;

/// An entry of `allow`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum AllowRule {
    /// Any host, at any public address.
    Public,
    Origin(Origin),
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Origin {
    scheme: String,
    host: String,
    /// Matches the subdomains of `host`, and not `host` itself.
    is_wildcard: bool,
    /// `None` matches any port.
    port: Option<u16>,
}

/// An entry of `networks`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(IpNetwork);

impl TryFrom<String> for AllowRule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("public") { Ok(Self::Public) } else { text.try_into().map(Self::Origin) }
    }
}

impl TryFrom<String> for Origin {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let trimmed = text.trim().trim_end_matches('/');
        let (is_any_port, is_wildcard) = (trimmed.ends_with(":*"), trimmed.contains("://*."));
        let url = Url::parse(&trimmed.trim_end_matches(":*").replacen("://*.", "://", 1)).ok().filter(|url| {
            ["http", "https"].contains(&url.scheme())
                && url.as_str().trim_end_matches('/') == url.origin().ascii_serialization()
                && !url.as_str().contains('*')
        });
        let url = url.ok_or(
            "an origin has a scheme and a host, and no path or password. Write it like \"https://api.example.com\", \
             \"https://*.example.com\" or \"http://10.0.0.5:*\"; or allow \"public\"",
        )?;
        let port = url.port_or_known_default().filter(|_| !is_any_port);
        Ok(Self { scheme: url.scheme().into(), host: get_host(&url).into(), is_wildcard, port })
    }
}

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let network = text.parse::<IpAddr>().map(IpNetwork::from).or_else(|_| IpNetwork::from_str_truncate(&text));
        network.map(Self).map_err(|_| format!("{text:?} is not an address or a network, such as \"10.0.0.0/8\""))
    }
}

fn get_host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

impl Origin {
    pub fn matches_url(&self, url: &Url) -> bool {
        let prefix = get_host(url).strip_suffix(&self.host);
        url.scheme() == self.scheme
            && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
            && prefix.is_some_and(|prefix| if self.is_wildcard { prefix.ends_with('.') } else { prefix.is_empty() })
    }
}

/// The addresses to which an allowed URL's host name may resolve.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AddressScope {
    /// Public addresses and `networks`. It applies to an origin that is listed in `allow`.
    PublicOrNetworks,
    /// Public addresses only.
    Public,
}

/// Returns `None` if `url` is denied.
pub fn authorize_url(allow: &[AllowRule], url: &Url) -> Option<AddressScope> {
    if allow.iter().any(|rule| matches!(rule, AllowRule::Origin(origin) if origin.matches_url(url))) {
        return Some(AddressScope::PublicOrNetworks);
    }
    // An IP literal bypasses the resolver, so it is checked here. The URL parser has normalized its notation.
    let literal = get_host(url).trim_matches(['[', ']']).parse::<IpAddr>().ok();
    let is_http = ["http", "https"].contains(&url.scheme());
    (is_http && allow.contains(&AllowRule::Public) && literal.is_none_or(is_public)).then_some(AddressScope::Public)
}

pub fn is_address_allowed(networks: &[Network], address: IpAddr) -> bool {
    is_public(address) || networks.iter().any(|network| network.0.contains(address.to_canonical()))
}

fn is_public(address: IpAddr) -> bool {
    // Azure's platform endpoint is in a public range, but is reachable only from inside Azure.
    const AZURE_PLATFORM: Ipv4Addr = Ipv4Addr::new(168, 63, 129, 16);
    match address.to_canonical() {
        IpAddr::V4(v4) => Ipv4Network::from(v4).is_global() && !v4.is_multicast() && v4 != AZURE_PLATFORM,
        IpAddr::V6(v6) => match v6.segments() {
            // NAT64 translates to the IPv4 address in its last 32 bits.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public(Ipv4Addr::from_bits(v6.to_bits() as u32).into()),
            // 6to4 and Teredo tunnel to IPv4 addresses of the sender's choice.
            [0x2002, ..] | [0x2001, 0..0x200, ..] => false,
            [0x2000..0x3fff, ..] => Ipv6Network::from(v6).is_global(),
            _ => false,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn authorize_text(allow: &[&str], url: &str) -> Option<AddressScope> {
        let allow: Vec<AllowRule> = allow.iter().map(|entry| entry.to_string().try_into().unwrap()).collect();
        authorize_url(&allow, &url.parse().unwrap())
    }

    #[test]
    fn origin_matches_only_its_scheme_host_and_port() {
        let allow = ["https://API.example.com/", "https://*.example.org", "http://10.0.0.5:*"];
        for url in [
            "https://api.example.com:443/a?b",
            "https://api.example.com./",
            "https://a.b.example.org",
            "http://10.0.0.5:81",
        ] {
            assert_eq!(authorize_text(&allow, url), Some(AddressScope::PublicOrNetworks), "{url}");
        }
        for url in [
            "http://api.example.com",
            "https://api.example.com:8443",
            "https://xapi.example.com",
            "https://api.example.com.example.net",
            "https://api.example.com@example.net",
            "https://example.org",
            "https://badexample.org",
            "http://10.0.0.50",
        ] {
            assert_eq!(authorize_text(&allow, url), None, "{url}");
        }
    }

    #[test]
    fn rejects_invalid_origins() {
        for entry in [
            "example.com",
            "*",
            "https://*",
            "https://a.com/path",
            "ftp://a.com",
            "https://u:p@a.com",
            "https://a.*.com",
        ] {
            assert!(AllowRule::try_from(entry.to_owned()).is_err(), "{entry}");
        }
    }

    #[test]
    fn public_denies_private_addresses_in_every_notation() {
        let private_hosts = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 0.0.0.0 0.1.2.3 10.1.2.3 172.16.0.1 \
                             192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.8 198.18.0.1 224.0.0.1 240.0.0.1 \
                             255.255.255.255 168.63.129.16 [::] [::1] [fe80::1] [fd00::1] [fec0::1] [ff0e::1] \
                             [::ffff:10.0.0.1] [::10.0.0.1] [64:ff9b::a00:1] [64:ff9b:1::1] [2002:a00:1::] \
                             [2001::1] [2001:db8::1]";
        for host in private_hosts.split_whitespace() {
            assert_eq!(authorize_text(&["public"], &format!("http://{host}/")), None, "{host}");
        }
        for host in ["example.com", "93.184.216.34", "[2606:2800::1]", "[64:ff9b::5db8:d822]"] {
            assert_eq!(authorize_text(&["public"], &format!("http://{host}/")), Some(AddressScope::Public), "{host}");
        }
    }

    #[test]
    fn allows_private_addresses_only_in_listed_networks() {
        let networks = ["10.1.0.0/16", "127.0.0.2"].map(|text| Network::try_from(text.to_owned()).unwrap());
        let is_allowed = |address: &str| is_address_allowed(&networks, address.parse().unwrap());
        assert_eq!(["10.1.9.9", "::ffff:10.1.0.1", "127.0.0.2", "93.184.216.34"].map(is_allowed), [true; 4]);
        assert_eq!(["10.2.0.1", "127.0.0.1", "::1"].map(is_allowed), [false; 3]);
    }
}
