//! Computes the channel binding data for SCRAM-SHA-256-PLUS.

use ring::digest;
use rustls::pki_types::CertificateDer;
use x509_parser::oid_registry as oid;
use x509_parser::prelude::{FromDer, X509Certificate};
use x509_parser::signature_algorithm::SignatureAlgorithm;

/// The `tls-server-end-point` data of RFC 5929, which is undefined for a signature without one hash function.
pub(super) fn hash_certificate(der: &CertificateDer) -> Option<Vec<u8>> {
    let (_, certificate) = X509Certificate::from_der(der).ok()?;
    let id = match SignatureAlgorithm::try_from(&certificate.signature_algorithm).ok()? {
        SignatureAlgorithm::RSASSA_PSS(parameters) => parameters.hash_algorithm_oid().to_owned(),
        _ => certificate.signature_algorithm.algorithm.to_owned(),
    };
    let sha256_ids = [
        oid::OID_PKCS1_MD5WITHRSAENC,
        oid::OID_PKCS1_SHA1WITHRSA,
        oid::OID_PKCS1_SHA256WITHRSA,
        oid::OID_SIG_ECDSA_WITH_SHA256,
        oid::OID_NIST_HASH_SHA256,
    ];
    let algorithm = if sha256_ids.contains(&id) {
        &digest::SHA256
    } else if [oid::OID_PKCS1_SHA384WITHRSA, oid::OID_SIG_ECDSA_WITH_SHA384, oid::OID_NIST_HASH_SHA384].contains(&id) {
        &digest::SHA384
    } else if [oid::OID_PKCS1_SHA512WITHRSA, oid::OID_SIG_ECDSA_WITH_SHA512, oid::OID_NIST_HASH_SHA512].contains(&id) {
        &digest::SHA512
    } else {
        return None;
    };
    Some(digest::digest(algorithm, der).as_ref().to_vec())
}
