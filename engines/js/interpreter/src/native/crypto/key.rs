//! Generates and validates asymmetric keys, and derives shared secrets from them.

use chacha20::rand_core::Rng;
use ed25519_dalek::SigningKey;
use rquickjs::Object;
use rquickjs::function::Func;
use x25519_dalek::{X25519_BASEPOINT_BYTES, x25519};

use super::curve::find_curve;
use super::key_parts::Key;
use super::rsa;
use super::support::{Result, Throwing, create_rng, pad_start, throw_errors};
use crate::convert::Bytes;

pub fn add_functions(module: &Object<'_>) -> rquickjs::Result<()> {
    module.set("normalizeKey", Func::from(|key: Key| Throwing(key.normalize_parts())))?;
    module.set("generateCurveKey", Func::from(generate_curve_key))?;
    module.set("deriveSharedSecret", Func::from(derive_shared_secret))
}

impl Key {
    /// Validates the key, and derives the point of a private key on a curve.
    pub fn normalize_parts(mut self) -> Result<Self> {
        if self.key_type == "RSA" {
            rsa::validate_key(&self)?;
            return Ok(self);
        }
        let declared_point = self.public_parts.pop().map(|point| self.normalize_point(point)).transpose()?;
        let derived_point = self.private_parts.first_mut().map(|secret| derive_point(&self.key_type, secret));
        let point = match (declared_point, derived_point.transpose()?) {
            (Some(declared), Some(derived)) if declared != derived => {
                return Err("the public key does not match the private key".into());
            }
            (declared, derived) => declared.or(derived).ok_or("the key is empty")?,
        };
        Ok(Self { public_parts: vec![point], ..self })
    }

    fn normalize_point(&self, point: Vec<u8>) -> Result<Vec<u8>> {
        match self.key_type.as_str() {
            "Ed25519" | "X25519" => to_curve25519_bytes(&point).map(|_| point),
            name => find_curve(name)?.normalize_point(&point),
        }
    }
}

/// Also restores the leading zeros of `secret`, which some encoders omit.
fn derive_point(key_type: &str, secret: &mut Vec<u8>) -> Result<Vec<u8>> {
    Ok(match key_type {
        "Ed25519" => SigningKey::from_bytes(&to_curve25519_bytes(secret)?).verifying_key().to_bytes().to_vec(),
        "X25519" => x25519(to_curve25519_bytes(secret)?, X25519_BASEPOINT_BYTES).to_vec(),
        name => {
            let curve = find_curve(name)?;
            *secret = pad_start(secret, curve.get_scalar_size());
            curve.derive_point(secret)?
        }
    })
}

pub fn to_curve25519_bytes(bytes: &[u8]) -> Result<[u8; 32]> {
    bytes.try_into().map_err(|_| format!("the key has {} bytes, expected 32", bytes.len()).into())
}

fn generate_curve_key(key_type: String, seed: Bytes) -> Throwing<Key> {
    throw_errors(|| {
        let mut rng = create_rng(&seed.0)?;
        let mut secret = vec![0; 32];
        match key_type.as_str() {
            "Ed25519" | "X25519" => rng.fill_bytes(&mut secret),
            name => secret = find_curve(name)?.generate_scalar(&mut rng),
        }
        Key::new(&key_type, &[], &[&secret]).normalize_parts()
    })
}

fn derive_shared_secret(private_key: Key, public_key: Key) -> Throwing<Bytes> {
    throw_errors(|| {
        let (secret, point) = (private_key.get_private_part(0)?, public_key.get_public_part(0)?);
        if private_key.key_type != public_key.key_type {
            return Err(format!("the key types {} and {} differ", private_key.key_type, public_key.key_type).into());
        }
        if private_key.key_type != "X25519" {
            return find_curve(&private_key.key_type)?.derive_shared_secret(secret, point).map(Bytes);
        }
        let shared_secret = x25519(to_curve25519_bytes(secret)?, to_curve25519_bytes(point)?);
        if shared_secret.iter().fold(0, |bits, byte| bits | byte) == 0 {
            return Err("the public key is a point of small order".into());
        }
        Ok(Bytes(shared_secret.to_vec()))
    })
}
