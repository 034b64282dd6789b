//! RSA key generation, signatures and OAEP.

use rquickjs::Object;
use rquickjs::function::Func;
use rsa::traits::{PrivateKeyParts, PublicKeyParts};
use rsa::{BoxedUint, Oaep, Pkcs1v15Sign, PrivateKey, Pss, PublicKey};

use super::hash::with_common_hash;
use super::key_parts::Key;
use super::support::{Result, Throwing, create_rng, throw_errors};
use crate::convert::Bytes;

pub fn add_functions(module: &Object<'_>) -> rquickjs::Result<()> {
    module.set("generateRsaKey", Func::from(generate_key))?;
    module.set("applyOaep", Func::from(apply_oaep))?;
    module.set("signRsa", Func::from(sign_digest))?;
    module.set("verifyRsa", Func::from(verify_digest))
}

fn decode_integer(bytes: &[u8]) -> Result<BoxedUint> {
    if bytes.is_empty() {
        return Err("a component of the RSA key is empty".into());
    }
    Ok(BoxedUint::from_be_slice_vartime(bytes))
}

fn load_public_key(key: &Key) -> Result<PublicKey> {
    Ok(PublicKey::new(decode_integer(key.get_public_part(0)?)?, decode_integer(key.get_public_part(1)?)?)?)
}

fn load_private_key(key: &Key) -> Result<PrivateKey> {
    let get_public_integer = |index| decode_integer(key.get_public_part(index)?);
    let get_private_integer = |index| decode_integer(key.get_private_part(index)?);
    let (modulus, exponent) = (get_public_integer(0)?, get_public_integer(1)?);
    let primes = vec![get_private_integer(1)?, get_private_integer(2)?];
    // Some generators produce a prime that is wider than half the modulus.
    let is_balanced = primes.iter().all(|prime| prime.bit_width() <= modulus.bit_width().div_ceil(2));
    let create_key =
        if is_balanced { PrivateKey::from_components } else { PrivateKey::from_components_with_wide_primes };
    Ok(create_key(modulus, exponent, get_private_integer(0)?, primes)?)
}

pub fn validate_key(key: &Key) -> Result<()> {
    let bit_count = decode_integer(key.get_public_part(0)?)?.bit_width() as usize;
    validate_modulus_length(bit_count)?;
    if key.private_parts.is_empty() { load_public_key(key).map(drop) } else { load_private_key(key).map(drop) }
}

fn validate_modulus_length(bit_count: usize) -> Result<()> {
    let (minimum, maximum) = (PublicKey::MIN_SIZE, PublicKey::MAX_SIZE);
    if (minimum..=maximum).contains(&bit_count) {
        return Ok(());
    }
    Err(format!("an RSA modulus of {bit_count} bits is not supported, expected {minimum} to {maximum}").into())
}

fn generate_key(bit_count: usize, exponent: u32, seed: Bytes) -> Throwing<Key> {
    throw_errors(|| {
        validate_modulus_length(bit_count)?;
        if exponent < 3 || exponent.is_multiple_of(2) {
            return Err(format!("publicExponent is {exponent}, expected an odd number of at least 3").into());
        }
        let key = PrivateKey::new_with_exp(&mut create_rng(&seed.0)?, bit_count, exponent.into())?;
        let (Some(dp), Some(dq), Some(qi)) = (key.dp(), key.dq(), key.crt_coefficient()) else {
            return Err("the generated RSA key has no CRT values".into());
        };
        let parts = [key.d(), &key.primes()[0], &key.primes()[1], dp, dq, &qi];
        Ok(Key {
            key_type: "RSA".to_owned(),
            public_parts: vec![key.n_bytes().into(), key.e_bytes().into()],
            private_parts: parts.iter().map(|part| part.to_be_bytes_trimmed_vartime().into()).collect(),
        })
    })
}

fn apply_oaep(is_encrypting: bool, key: Key, hash: String, label: Bytes, data: Bytes, seed: Bytes) -> Throwing<Bytes> {
    throw_errors(|| {
        let (rng, hash) = (&mut create_rng(&seed.0)?, hash.as_str());
        Ok(Bytes(if is_encrypting {
            let key = load_public_key(&key)?;
            with_common_hash!(hash, Hash => key.encrypt(rng, Oaep::<Hash>::new_with_label(label.0), &data.0))?
        } else {
            let key = load_private_key(&key)?;
            with_common_hash!(hash, Hash => key.decrypt_blinded(rng, Oaep::<Hash>::new_with_label(label.0), &data.0))?
        }))
    })
}

fn create_pkcs1_padding(hash: &str) -> Result<Pkcs1v15Sign> {
    Ok(match hash {
        "md5" => Pkcs1v15Sign::new::<md5::Md5>(),
        "sha1" => Pkcs1v15Sign::new::<sha1::Sha1>(),
        "sha224" => Pkcs1v15Sign::new::<sha2::Sha224>(),
        "sha256" => Pkcs1v15Sign::new::<sha2::Sha256>(),
        "sha384" => Pkcs1v15Sign::new::<sha2::Sha384>(),
        "sha512" => Pkcs1v15Sign::new::<sha2::Sha512>(),
        _ => return Err(format!("an RSA signature with the hash {hash} is not supported").into()),
    })
}

/// Uses PSS if there is a `salt_length`, and PKCS #1 v1.5 otherwise.
fn sign_digest(key: Key, hash: String, digest: Bytes, salt_length: Option<u16>, seed: Bytes) -> Throwing<Bytes> {
    throw_errors(|| {
        let (key, rng) = (load_private_key(&key)?, &mut create_rng(&seed.0)?);
        Ok(Bytes(match salt_length {
            None => key.sign_with_rng(rng, create_pkcs1_padding(&hash)?, &digest.0)?,
            Some(length) => with_common_hash!(hash.as_str(), Hash => {
                key.sign_with_rng(rng, Pss::<Hash>::new_with_salt(length.into()), &digest.0)?
            }),
        }))
    })
}

/// Uses PSS if there is a `salt_length`. A negative one accepts a salt of any length.
fn verify_digest(key: Key, hash: String, digest: Bytes, salt_length: Option<i32>, signature: Bytes) -> Throwing<bool> {
    throw_errors(|| {
        let key = load_public_key(&key)?;
        let result = match salt_length {
            None => key.verify(create_pkcs1_padding(&hash)?, &digest.0, &signature.0),
            Some(length) => with_common_hash!(hash.as_str(), Hash => {
                key.verify(Pss { salt_len: length.try_into().ok(), ..Pss::<Hash>::new() }, &digest.0, &signature.0)
            }),
        };
        Ok(result.is_ok())
    })
}
