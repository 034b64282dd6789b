//! Key derivation functions.

use rquickjs::Object;
use rquickjs::function::Func;

use super::hash::with_common_hash;
use super::support::{Result, Throwing, throw_errors};
use crate::convert::Bytes;

pub fn add_functions(module: &Object<'_>) -> rquickjs::Result<()> {
    module.set("derivePbkdf2", Func::from(derive_pbkdf2))?;
    module.set("deriveHkdf", Func::from(derive_hkdf))?;
    module.set("deriveScrypt", Func::from(derive_scrypt))
}

fn fill_output(length: usize, derive: &dyn Fn(&mut [u8]) -> Result<()>) -> Throwing<Bytes> {
    throw_errors(|| {
        let mut output = vec![0; length];
        if length > 0 {
            derive(&mut output)?;
        }
        Ok(Bytes(output))
    })
}

fn derive_pbkdf2(hash: String, password: Bytes, salt: Bytes, iterations: u32, length: usize) -> Throwing<Bytes> {
    fill_output(length, &|output| {
        with_common_hash!(hash.as_str(), Hash => pbkdf2::pbkdf2_hmac::<Hash>(&password.0, &salt.0, iterations, output));
        Ok(())
    })
}

fn derive_hkdf(hash: String, key: Bytes, salt: Bytes, info: Bytes, length: usize) -> Throwing<Bytes> {
    fill_output(length, &|output| {
        with_common_hash!(hash.as_str(), Hash => hkdf::Hkdf::<Hash>::new(Some(&salt.0), &key.0).expand(&info.0, output))
            .map_err(|_| format!("length {length} exceeds 255 times the digest size of {hash}").into())
    })
}

fn derive_scrypt(
    password: Bytes,
    salt: Bytes,
    log_cost: u8,
    block_size: u32,
    parallelization: u32,
    length: usize,
) -> Throwing<Bytes> {
    fill_output(length, &|output| {
        let parameters = scrypt::Params::new(log_cost, block_size, parallelization)?;
        Ok(scrypt::scrypt(&password.0, &salt.0, &parameters, output)?)
    })
}
