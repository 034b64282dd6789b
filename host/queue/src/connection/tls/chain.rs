//! Builds a certificate path to a trusted root, and checks its extensions and revocation status.

use rustls::pki_types::CertificateRevocationListDer;
use x509_parser::oid_registry as oid;
use x509_parser::prelude::{CertificateRevocationList, FromDer, ParsedExtension, X509Certificate, X509Version};

const MAX_PATH_LENGTH: usize = 8;

/// Returns the certificates from `leaf` to a trusted self-signed one, or else to the last trusted one.
pub(super) fn build_path<'a>(
    leaf: &'a X509Certificate<'a>,
    intermediates: &'a [X509Certificate<'a>],
    roots: &'a [X509Certificate<'a>],
) -> Result<Vec<&'a X509Certificate<'a>>, String> {
    if !leaf.validity().is_valid() {
        let validity = leaf.validity();
        return Err(format!("it is valid only from {} to {}. Renew it", validity.not_before, validity.not_after));
    }
    let is_root = |certificate: &X509Certificate| roots.iter().any(|root| root.as_raw() == certificate.as_raw());
    let mut path = vec![leaf];
    while path.len() < MAX_PATH_LENGTH {
        let subject = path[path.len() - 1];
        if is_root(subject) && subject.subject().as_raw() == subject.issuer().as_raw() {
            break;
        }
        let untrusted = intermediates.iter().filter(|_| !is_root(subject));
        let mut candidates = roots.iter().chain(untrusted).filter(|candidate| !path.contains(candidate));
        match candidates.find(|issuer| is_issued_by(subject, issuer, path.len() - 1, is_root(issuer))) {
            Some(issuer) => path.push(issuer),
            None => break,
        }
    }
    match path[path.len() - 1] {
        last if is_root(last) => Ok(path),
        last => Err(format!(
            "its issuer \"{}\" is not a valid, trusted CA. Set sslrootcert to a PEM file with that CA's certificate",
            last.issuer()
        )),
    }
}

fn is_issued_by(subject: &X509Certificate, issuer: &X509Certificate, intermediate_count: usize, is_root: bool) -> bool {
    let is_authority = || match issuer.basic_constraints() {
        Ok(Some(extension)) => {
            extension.value.ca
                && extension.value.path_len_constraint.is_none_or(|max| intermediate_count <= max as usize)
        }
        _ => is_root && issuer.version() == X509Version::V1,
    };
    let sha1_algorithms = [oid::OID_PKCS1_SHA1WITHRSA, oid::OID_SHA1_WITH_RSA];
    subject.issuer().as_raw() == issuer.subject().as_raw()
        && is_authority()
        && issuer.key_usage().is_ok_and(|usage| usage.is_none_or(|usage| usage.value.key_cert_sign()))
        && issuer.validity().is_valid()
        && !sha1_algorithms.contains(&subject.signature_algorithm.algorithm)
        && subject.verify_signature(Some(issuer.public_key())).is_ok()
}

/// For a path that webpki cannot verify: rejects every constraint that this module does not enforce.
pub(super) fn check_extensions(path: &[&X509Certificate]) -> Result<(), String> {
    for extension in path.iter().flat_map(|certificate| certificate.extensions()) {
        let is_satisfied = match extension.parsed_extension() {
            ParsedExtension::BasicConstraints(_)
            | ParsedExtension::KeyUsage(_)
            | ParsedExtension::SubjectAlternativeName(_) => true,
            ParsedExtension::ExtendedKeyUsage(usage) => usage.server_auth,
            ParsedExtension::NameConstraints(_) | ParsedExtension::ParseError { .. } => false,
            _ => !extension.critical,
        };
        if !is_satisfied {
            return Err(format!(
                "its chain is restricted by extension {}. Reissue it as X.509 v3, with CA:FALSE and a subjectAltName",
                extension.oid
            ));
        }
    }
    Ok(())
}

/// As in OpenSSL, each issuer on the path must have a current CRL.
pub(super) fn check_revocation(path: &[&X509Certificate], crls: &[CertificateRevocationListDer]) -> Result<(), String> {
    let crls: Vec<_> =
        crls.iter().flat_map(|der| CertificateRevocationList::from_der(der)).map(|pair| pair.1).collect();
    for (index, subject) in path.iter().enumerate() {
        let issuer = match path.get(index + 1) {
            Some(issuer) => issuer,
            None if index == 0 => subject,
            None => break,
        };
        let is_applicable = |crl: &&CertificateRevocationList| {
            crl.issuer().as_raw() == issuer.subject().as_raw()
                && crl.next_update().is_none_or(|expiry| expiry > x509_parser::time::ASN1Time::now())
                && crl.verify_signature(issuer.public_key()).is_ok()
        };
        let applicable: Vec<_> = crls.iter().filter(is_applicable).collect();
        if applicable.is_empty() {
            return Err(format!("sslcrl and sslcrldir have no current CRL from \"{}\". Add one", issuer.subject()));
        }
        let mut revoked = applicable.iter().flat_map(|crl| crl.iter_revoked_certificates());
        if revoked.any(|entry| *entry.serial() == subject.serial) {
            return Err(format!("\"{}\" is revoked", subject.subject()));
        }
    }
    Ok(())
}
