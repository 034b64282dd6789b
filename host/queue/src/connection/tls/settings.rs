//! Parses libpq's `ssl*` parameters.

use std::path::{Path, PathBuf};

use rustls::SupportedProtocolVersion;
use rustls::version::{TLS12, TLS13};

use crate::connection::libpq_files::find_home_file;
use crate::connection::parameters::{Parameters, get_choice};

const MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
const VERSIONS: [&str; 4] = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"];

pub(crate) struct TlsSettings {
    pub mode: &'static str,
    pub requires_client_certificate: bool,
    /// `None` accepts any certificate.
    pub(super) roots: Option<RootSource>,
    pub(super) crl_file: Option<PathBuf>,
    pub(super) crl_directory: Option<PathBuf>,
    pub(super) certificate_file: Option<PathBuf>,
    pub(super) key_file: Option<PathBuf>,
    pub(super) versions: Vec<&'static SupportedProtocolVersion>,
    pub(super) is_direct: bool,
    pub(super) sends_sni: bool,
}

pub(super) enum RootSource {
    System,
    File(PathBuf),
}

impl TlsSettings {
    pub fn from_parameters(parameters: &Parameters) -> Result<Self, String> {
        let get_file = |key: &str, default: &str| {
            parameters.get(key).map(PathBuf::from).or_else(|| find_home_file(&format!(".postgresql/{default}")))
        };
        let default_mode =
            if get_choice(parameters, "requiressl", &["0", "1"])? == Some("1") { "require" } else { "prefer" };
        let mut mode = get_choice(parameters, "sslmode", &MODES)?.unwrap_or(default_mode);
        let roots = match get_file("sslrootcert", "root.crt") {
            Some(path) if path == Path::new("system") => {
                mode = "verify-full";
                Some(RootSource::System)
            }
            Some(path) if matches!(mode, "allow" | "prefer") && !path.exists() => None,
            Some(path) => Some(RootSource::File(path)),
            None if mode == "verify-full" => Some(RootSource::System),
            // A public CA issues certificates to anyone, so the system's roots prove nothing without a host name.
            None if mode == "verify-ca" => {
                return Err("sslmode=verify-ca needs a CA. Add sslrootcert=FILE, or use sslmode=verify-full".into());
            }
            None => None,
        };

        let get_version_index = |key| {
            let Some(value) = parameters.get(key) else { return Ok(None) };
            let index = VERSIONS.iter().position(|version| version.eq_ignore_ascii_case(value));
            index.map(Some).ok_or_else(|| format!("{key} must be one of {}", VERSIONS.join(", ")))
        };
        let allowed_indexes = get_version_index("ssl_min_protocol_version")?.unwrap_or(0)
            ..=get_version_index("ssl_max_protocol_version")?.unwrap_or(3);
        let versions: Vec<_> = [(2, &TLS12), (3, &TLS13)]
            .iter()
            .filter(|(index, _)| allowed_indexes.contains(index))
            .map(|pair| pair.1)
            .collect();
        if versions.is_empty() {
            return Err("ssl_max_protocol_version must be at least TLSv1.2 and ssl_min_protocol_version".into());
        }

        let is_direct = get_choice(parameters, "sslnegotiation", &["postgres", "direct"])? == Some("direct");
        if is_direct && matches!(mode, "disable" | "allow" | "prefer") {
            return Err("sslnegotiation=direct needs sslmode=require, verify-ca or verify-full".into());
        }
        let certificate_mode = get_choice(parameters, "sslcertmode", &["disable", "allow", "require"])?;
        let crl_directory = parameters.get("sslcrldir").map(PathBuf::from);
        Ok(Self {
            mode,
            requires_client_certificate: certificate_mode == Some("require"),
            roots,
            crl_file: get_file("sslcrl", "root.crl")
                .filter(|_| crl_directory.is_none() || parameters.contains_key("sslcrl")),
            crl_directory,
            certificate_file: get_file("sslcert", "postgresql.crt").filter(|_| certificate_mode != Some("disable")),
            key_file: get_file("sslkey", "postgresql.key"),
            versions,
            is_direct,
            sends_sni: get_choice(parameters, "sslsni", &["0", "1"])? != Some("0"),
        })
    }
}
