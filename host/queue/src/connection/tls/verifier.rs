//! Verifies a server's certificate by libpq's rules.
//!
//! webpki alone rejects what the Postgres manual tells operators to create: X.509 v1 certificates, self-signed
//! ones that are marked as a CA, and host names that appear only in the Common Name.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, OtherError, RootCertStore, SignatureScheme};
use x509_parser::prelude::{FromDer, X509Certificate, X509Version};

use crate::connection::tls::chain::{build_path, check_extensions, check_revocation};
use crate::connection::tls::host_name::check_host_name;

#[derive(Debug)]
pub(super) struct ServerVerifier {
    /// `None` accepts any certificate. The server must still prove possession of its private key.
    pub trust_store: Option<TrustStore>,
    pub expected_host: Option<String>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
pub(super) struct TrustStore {
    pub roots: Vec<CertificateDer<'static>>,
    pub crls: Option<Vec<CertificateRevocationListDer<'static>>>,
}

fn parse_certificate<'a>(der: &'a CertificateDer) -> Result<X509Certificate<'a>, rustls::Error> {
    Ok(X509Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding)?.1)
}

impl ServerCertVerifier for ServerVerifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(trust_store) = &self.trust_store {
            self.verify_chain(trust_store, parse_certificate(leaf)?, intermediates, now).map_err(|reason| {
                let error = std::io::Error::other(format!("the server's certificate is not trusted: {reason}"));
                CertificateError::Other(OtherError(Arc::new(error)))
            })?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let leaf = parse_certificate(leaf)?;
        let key = &leaf.public_key().subject_public_key.data;
        // In TLS 1.2 an ECDSA scheme does not name its curve, so one scheme has several algorithms.
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signature.scheme);
        let mut algorithms = schemes.flat_map(|(_, algorithms)| *algorithms);
        match algorithms.any(|algorithm| algorithm.verify_signature(key, message, signature.signature()).is_ok()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = parse_certificate(leaf)?.public_key().raw.to_vec().into();
        verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl ServerVerifier {
    fn verify_chain<'a>(
        &self,
        trust_store: &'a TrustStore,
        leaf: X509Certificate<'a>,
        intermediates: &'a [CertificateDer],
        now: UnixTime,
    ) -> Result<(), String> {
        let roots: Vec<_> = trust_store.roots.iter().flat_map(parse_certificate).collect();
        let intermediates: Vec<_> = intermediates.iter().flat_map(parse_certificate).collect();
        let path = build_path(&leaf, &intermediates, &roots)?;
        if leaf.version() == X509Version::V1 || leaf.is_ca() || path.len() == 1 {
            check_extensions(&path)?;
        } else {
            self.verify_with_webpki(&path, now).map_err(|error| error.to_string())?;
        }
        if let Some(crls) = &trust_store.crls {
            check_revocation(&path, crls)?;
        }
        self.expected_host.as_ref().map_or(Ok(()), |host| check_host_name(&path, host))
    }

    fn verify_with_webpki(&self, path: &[&X509Certificate], now: UnixTime) -> Result<(), rustls::Error> {
        let chain: Vec<CertificateDer> = path.iter().map(|certificate| certificate.as_raw().into()).collect();
        let mut anchors = RootCertStore::empty();
        anchors.add(chain[chain.len() - 1].clone())?;
        let leaf = ParsedCertificate::try_from(&chain[0])?;
        verify_server_cert_signed_by_trust_anchor(&leaf, &anchors, &chain[1..chain.len() - 1], now, self.algorithms.all)
    }
}
