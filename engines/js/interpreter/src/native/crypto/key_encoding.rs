//! Converts asymmetric keys to and from DER.

use pkcs1::{RsaPrivateKeyRef, RsaPublicKeyRef};
use pkcs8::der::asn1::{AnyRef, BitStringRef, OctetStringRef, UintRef};
use pkcs8::der::{Decode, Encode, Tagged};
use pkcs8::{AlgorithmIdentifierRef, ObjectIdentifier, PrivateKeyInfoRef, SubjectPublicKeyInfoRef};
use rquickjs::Object;
use rquickjs::function::Func;
use sec1::{EcParameters, EcPrivateKey};

use super::key_parts::Key;
use super::support::{Result, Throwing, throw_errors};
use crate::convert::Bytes;

const EC_PUBLIC_KEY_OID: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");
const KEY_TYPE_OIDS: [(&str, ObjectIdentifier); 6] = [
    ("RSA", pkcs1::ALGORITHM_OID),
    ("P-256", ObjectIdentifier::new_unwrap("1.2.840.10045.3.1.7")),
    ("P-384", ObjectIdentifier::new_unwrap("1.3.132.0.34")),
    ("P-521", ObjectIdentifier::new_unwrap("1.3.132.0.35")),
    ("X25519", ObjectIdentifier::new_unwrap("1.3.101.110")),
    ("Ed25519", ObjectIdentifier::new_unwrap("1.3.101.112")),
];

pub fn add_functions(module: &Object<'_>) -> rquickjs::Result<()> {
    let decode = |format: String, der: Bytes| throw_errors(|| decode_key(&format, &der.0)?.normalize_parts());
    let encode = |format: String, key: Key| Throwing(encode_key(&format, &key).map(Bytes));
    module.set("decodeKey", Func::from(decode))?;
    module.set("encodeKey", Func::from(encode))
}

fn find_key_type(oid: ObjectIdentifier) -> Result<&'static str> {
    let entry = KEY_TYPE_OIDS.iter().find(|entry| entry.1 == oid);
    Ok(entry.ok_or_else(|| format!("the key algorithm or curve with OID {oid} is not supported"))?.0)
}

fn decode_algorithm(algorithm: &AlgorithmIdentifierRef<'_>) -> Result<&'static str> {
    find_key_type(if algorithm.oid == EC_PUBLIC_KEY_OID { algorithm.parameters_oid()? } else { algorithm.oid })
}

fn decode_sec1(der: &[u8], outer_curve: Option<&str>) -> Result<Key> {
    let key = EcPrivateKey::from_der(der)?;
    let inner_curve = key.parameters.and_then(EcParameters::named_curve).map(find_key_type).transpose()?;
    let curve = outer_curve.or(inner_curve).ok_or("the EC private key has no named curve")?;
    if inner_curve.is_some_and(|inner_curve| inner_curve != curve) {
        return Err("the EC private key names two different curves".into());
    }
    Ok(Key::new(curve, key.public_key.as_slice(), &[key.private_key]))
}

/// Returns the `subjectPublicKeyInfo` field, and interprets no other.
fn extract_certificate_key(der: &[u8]) -> Result<Vec<u8>> {
    let certificate = Vec::<AnyRef<'_>>::from_der(der)?;
    let fields: Vec<AnyRef<'_>> = certificate.first().ok_or("the certificate is empty")?.decode_as()?;
    // The optional version is context-specific. The serial number, signature, issuer, validity and subject follow it.
    let field = fields.iter().filter(|field| !field.tag().is_context_specific()).nth(5);
    Ok(field.ok_or("the certificate has no public key")?.to_der()?)
}

fn decode_key(format: &str, der: &[u8]) -> Result<Key> {
    match format {
        "certificate" => decode_key("spki", &extract_certificate_key(der)?),
        "sec1" => decode_sec1(der, None),
        "pkcs1-public" => {
            let key = RsaPublicKeyRef::from_der(der)?;
            Ok(Key::new("RSA", &[key.modulus.as_bytes(), key.public_exponent.as_bytes()], &[]))
        }
        "pkcs1-private" => {
            let key = RsaPrivateKeyRef::from_der(der)?;
            if key.other_prime_infos.is_some() {
                return Err("an RSA key with more than two primes is not supported".into());
            }
            let parts = [key.private_exponent, key.prime1, key.prime2, key.exponent1, key.exponent2, key.coefficient];
            let public_parts = [key.modulus.as_bytes(), key.public_exponent.as_bytes()];
            Ok(Key::new("RSA", &public_parts, &parts.map(|part| part.as_bytes())))
        }
        "spki" => {
            let info = SubjectPublicKeyInfoRef::from_der(der)?;
            let bytes = info.subject_public_key.as_bytes().ok_or("the public key has a partial byte")?;
            match decode_algorithm(&info.algorithm)? {
                "RSA" => decode_key("pkcs1-public", bytes),
                curve => Ok(Key::new(curve, &[bytes], &[])),
            }
        }
        "pkcs8" => {
            let info = PrivateKeyInfoRef::from_der(der)?;
            let bytes = info.private_key.as_bytes();
            match decode_algorithm(&info.algorithm)? {
                "RSA" => decode_key("pkcs1-private", bytes),
                curve if curve.starts_with("P-") => decode_sec1(bytes, Some(curve)),
                curve => Ok(Key::new(curve, &[], &[<&OctetStringRef>::from_der(bytes)?.as_bytes()])),
            }
        }
        _ => Err(format!("the key format {format} is not supported").into()),
    }
}

fn encode_sec1(key: &Key, parameters: Option<EcParameters>) -> Result<Vec<u8>> {
    let (private_key, public_key) = (key.get_private_part(0)?, Some(key.get_public_part(0)?));
    Ok(EcPrivateKey { private_key, parameters, public_key }.to_der()?)
}

fn encode_key(format: &str, key: &Key) -> Result<Vec<u8>> {
    let (key_type, oid) = KEY_TYPE_OIDS.iter().find(|entry| entry.0 == key.key_type).ok_or("unknown key type")?;
    let (is_rsa, is_ec) = (*key_type == "RSA", key_type.starts_with("P-"));
    let algorithm = if is_ec {
        AlgorithmIdentifierRef { oid: EC_PUBLIC_KEY_OID, parameters: Some(oid.into()) }
    } else {
        AlgorithmIdentifierRef { oid: *oid, parameters: is_rsa.then_some(AnyRef::NULL) }
    };
    let get_public_integer = |index| -> Result<_> { Ok(UintRef::new(key.get_public_part(index)?)?) };
    let get_private_integer = |index| -> Result<_> { Ok(UintRef::new(key.get_private_part(index)?)?) };
    Ok(match format {
        "sec1" if is_ec => encode_sec1(key, Some(EcParameters::NamedCurve(*oid)))?,
        "pkcs1-public" if is_rsa => {
            RsaPublicKeyRef { modulus: get_public_integer(0)?, public_exponent: get_public_integer(1)? }.to_der()?
        }
        "pkcs1-private" if is_rsa => RsaPrivateKeyRef {
            modulus: get_public_integer(0)?,
            public_exponent: get_public_integer(1)?,
            private_exponent: get_private_integer(0)?,
            prime1: get_private_integer(1)?,
            prime2: get_private_integer(2)?,
            exponent1: get_private_integer(3)?,
            exponent2: get_private_integer(4)?,
            coefficient: get_private_integer(5)?,
            other_prime_infos: None,
        }
        .to_der()?,
        "spki" => {
            let bytes = if is_rsa { &encode_key("pkcs1-public", key)? } else { key.get_public_part(0)? };
            SubjectPublicKeyInfoRef { algorithm, subject_public_key: BitStringRef::from_bytes(bytes)? }.to_der()?
        }
        "pkcs8" => {
            let bytes = match (is_rsa, is_ec) {
                (true, _) => encode_key("pkcs1-private", key)?,
                (_, true) => encode_sec1(key, None)?,
                _ => OctetStringRef::new(key.get_private_part(0)?)?.to_der()?,
            };
            PrivateKeyInfoRef::new(algorithm, OctetStringRef::new(&bytes)?).to_der()?
        }
        _ => return Err(format!("a key of type {key_type} cannot be encoded as {format}").into()),
    })
}
