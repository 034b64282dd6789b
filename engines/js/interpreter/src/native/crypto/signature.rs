//! ECDSA and Ed25519 signatures. For ECDSA, `data` is the digest of the message.

use ed25519_dalek::{Signature, Signer, SigningKey, Verifier, VerifyingKey};
use pkcs8::der::asn1::UintRef;
use pkcs8::der::{Decode, Encode};
use rquickjs::Object;
use rquickjs::function::Func;

use super::curve::find_curve;
use super::key::to_curve25519_bytes;
use super::key_parts::Key;
use super::support::{Throwing, pad_start, throw_errors};
use crate::convert::Bytes;

pub fn add_functions(module: &Object<'_>) -> rquickjs::Result<()> {
    module.set("signOnCurve", Func::from(sign_data))?;
    module.set("verifyOnCurve", Func::from(verify_data))
}

fn sign_data(key: Key, data: Bytes, is_der: bool, seed: Bytes) -> Throwing<Bytes> {
    throw_errors(|| {
        let secret = key.get_private_part(0)?;
        if key.key_type == "Ed25519" {
            return Ok(Bytes(SigningKey::from_bytes(&to_curve25519_bytes(secret)?).sign(&data.0).to_bytes().to_vec()));
        }
        let signature = find_curve(&key.key_type)?.sign_digest(secret, &data.0, &seed.0)?;
        let (r, s) = signature.split_at(signature.len() / 2);
        Ok(Bytes(if is_der { vec![UintRef::new(r)?, UintRef::new(s)?].to_der()? } else { signature }))
    })
}

fn decode_der_signature(der: &[u8], scalar_size: usize) -> Option<Vec<u8>> {
    let [r, s] = Vec::<UintRef<'_>>::from_der(der).ok()?.try_into().ok()?;
    Some([pad_start(r.as_bytes(), scalar_size), pad_start(s.as_bytes(), scalar_size)].concat())
}

fn verify_data(key: Key, data: Bytes, is_der: bool, signature: Bytes) -> Throwing<bool> {
    throw_errors(|| {
        let point = key.get_public_part(0)?;
        if key.key_type == "Ed25519" {
            let key = VerifyingKey::from_bytes(&to_curve25519_bytes(point)?);
            return Ok(key.and_then(|key| key.verify(&data.0, &Signature::from_slice(&signature.0)?)).is_ok());
        }
        let curve = find_curve(&key.key_type)?;
        let signature =
            if is_der { decode_der_signature(&signature.0, curve.get_scalar_size()) } else { Some(signature.0) };
        signature.map_or(Ok(false), |signature| curve.verify_digest(point, &data.0, &signature))
    })
}
