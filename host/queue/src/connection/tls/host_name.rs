//! Matches the host name against a server's certificate, for `sslmode=verify-full`.

use std::net::IpAddr;

use x509_parser::prelude::{GeneralName, X509Certificate};

/// The Common Name is used only if no subjectAltName has the type of `host`.
pub(super) fn check_host_name(path: &[&X509Certificate], host: &str) -> Result<(), String> {
    let address = host.parse::<IpAddr>().ok();
    let extension = path[0].subject_alternative_name().map_err(|error| error.to_string())?;
    // webpki applies name constraints to subjectAltName alone.
    let mut uses_common_name = path.iter().all(|certificate| matches!(certificate.name_constraints(), Ok(None)));
    let mut names = Vec::new();
    for name in extension.iter().flat_map(|extension| &extension.value.general_names) {
        match *name {
            GeneralName::DNSName(name) => {
                uses_common_name &= address.is_some();
                names.push(name.to_owned());
            }
            GeneralName::IPAddress(bytes) => {
                uses_common_name &= address.is_none();
                let parsed =
                    <[u8; 4]>::try_from(bytes).map(IpAddr::from).or(<[u8; 16]>::try_from(bytes).map(IpAddr::from));
                names.extend(parsed.map(|address| address.to_string()));
            }
            _ => {}
        }
    }
    let common_name = path[0].subject().iter_common_name().next().filter(|_| uses_common_name);
    names.extend(common_name.and_then(|name| name.as_str().ok()).map(str::to_owned));
    let host = address.map_or(host.to_owned(), |address| address.to_string());
    match names.iter().any(|name| matches_host(name, &host)) {
        true => Ok(()),
        false => {
            Err(format!("it is for {names:?}, not {host:?}. Set `host` to one of those, with `hostaddr` if needed"))
        }
    }
}

/// A leading `*` matches exactly one label.
fn matches_host(pattern: &str, host: &str) -> bool {
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((label, rest))) => {
            !label.is_empty() && !domain.is_empty() && domain.eq_ignore_ascii_case(rest)
        }
        _ => pattern.eq_ignore_ascii_case(host),
    }
}

#[cfg(test)]
mod tests {
    use super::matches_host;

    #[test]
    fn wildcard_matches_exactly_one_label() {
        let hosts = ["DB.example.com", "example.com", "a.b.example.com", ".example.com", "db.example.org"];
        assert_eq!(hosts.map(|host| matches_host("*.example.com", host)), [true, false, false, false, false]);
    }
}
