//! Reads certificates, keys and revocation lists. They are read for each connection, so they can be rotated.

use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::connection::tls::settings::{RootSource, TlsSettings};
use crate::connection::tls::verifier::TrustStore;
use crate::error::{Error, Result};

/// Returns `None` if `settings` accept any certificate.
pub(super) fn read_trust_store(settings: &TlsSettings) -> Result<Option<TrustStore>> {
    let roots = match &settings.roots {
        None => return Ok(None),
        Some(RootSource::System) => rustls_native_certs::load_native_certs().certs,
        Some(RootSource::File(path)) => read_pem_file("sslrootcert", path)?,
    };
    let mut crls: Option<Vec<CertificateRevocationListDer>> =
        settings.crl_file.as_ref().map(|path| read_pem_file("sslcrl", path)).transpose()?;
    if let Some(directory) = &settings.crl_directory {
        let entries = directory.read_dir().map_err(|error| create_file_error("sslcrldir", directory, error))?;
        let files = entries.flatten().flat_map(|entry| read_pem_file("sslcrldir", &entry.path()));
        crls.get_or_insert_default().extend(files.flatten());
    }
    Ok(Some(TrustStore { roots, crls }))
}

pub(super) fn read_client_key(settings: &TlsSettings) -> Result<Option<Arc<CertifiedKey>>> {
    let Some(certificate_file) = &settings.certificate_file else { return Ok(None) };
    let chain: Vec<CertificateDer> = read_pem_file("sslcert", certificate_file)?;
    let path = settings.key_file.as_ref().ok_or_else(|| Error::Connect("sslcert needs sslkey=FILE".into()))?;
    let bytes = std::fs::read(path).map_err(|error| create_file_error("sslkey", path, error))?;
    let key = PrivateKeyDer::from_pem_slice(&bytes).ok().or_else(|| PrivateKeyDer::try_from(bytes).ok());
    let key = key.and_then(|key| rustls::crypto::ring::sign::any_supported_type(&key).ok()).ok_or_else(|| {
        let reason = "it is not an unencrypted RSA, P-256, P-384 or Ed25519 key. To remove a passphrase, run \
                      `openssl pkey -in OLD -out NEW` and set sslkey=NEW";
        create_file_error("sslkey", path, reason)
    })?;
    // `CertifiedKey::from_der` would reject an X.509 v1 certificate.
    Ok(Some(Arc::new(CertifiedKey::new(chain, key))))
}

fn create_file_error(parameter: &str, path: &Path, reason: impl std::fmt::Display) -> Error {
    Error::Connect(format!("cannot use {} as {parameter}: {reason}", path.display()))
}

fn read_pem_file<T: PemObject>(parameter: &str, path: &Path) -> Result<Vec<T>> {
    match T::pem_file_iter(path).and_then(Iterator::collect::<std::result::Result<Vec<T>, _>>) {
        Ok(items) if items.is_empty() => Err(create_file_error(parameter, path, "it has no PEM section of that type")),
        items => items.map_err(|error| create_file_error(parameter, path, error)),
    }
}
