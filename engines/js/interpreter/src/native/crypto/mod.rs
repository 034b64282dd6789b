//! The primitives under Web Crypto and `node:crypto`. `builtins/globals/crypto/native.ts` declares these functions.

mod cipher;
mod curve;
mod hash;
mod kdf;
mod key;
mod key_encoding;
mod key_parts;
mod rsa;
mod signature;
mod support;

use ctutils::CtEq;
use rquickjs::Object;
use rquickjs::function::Func;

use crate::convert::Bytes;

pub fn add_functions(module: &Object<'_>) -> rquickjs::Result<()> {
    module.set("areEqual", Func::from(|left: Bytes, right: Bytes| left.0.as_slice().ct_eq(&right.0).to_bool()))?;
    cipher::add_functions(module)?;
    hash::add_functions(module)?;
    kdf::add_functions(module)?;
    key::add_functions(module)?;
    key_encoding::add_functions(module)?;
    rsa::add_functions(module)?;
    signature::add_functions(module)
}
