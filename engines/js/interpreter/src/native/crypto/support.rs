//! The errors and helpers that all of the primitives use.

use std::fmt::Display;

use chacha20::ChaCha20Rng;
use chacha20::rand_core::SeedableRng;
use rquickjs::{Ctx, Exception, IntoJs, Value};

/// The message of the `Error` that JavaScript receives.
pub struct Error(String);

impl<Source: Display> From<Source> for Error {
    fn from(source: Source) -> Self {
        Self(source.to_string())
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// Throws an error with its message unchanged. rquickjs would report it as a failed conversion.
pub struct Throwing<T>(pub Result<T>);

impl<'js, T: IntoJs<'js>> IntoJs<'js> for Throwing<T> {
    fn into_js(self, ctx: &Ctx<'js>) -> rquickjs::Result<Value<'js>> {
        self.0.map_err(|error| Exception::throw_message(ctx, &error.0))?.into_js(ctx)
    }
}

pub fn throw_errors<T>(operation: impl FnOnce() -> Result<T>) -> Throwing<T> {
    Throwing(operation())
}

/// The sandbox has no entropy source, so each call that needs one gets a new `seed` from the host.
pub fn create_rng(seed: &[u8]) -> Result<ChaCha20Rng> {
    Ok(ChaCha20Rng::from_seed(seed.try_into()?))
}

pub fn pad_start(bytes: &[u8], length: usize) -> Vec<u8> {
    [&vec![0; length.saturating_sub(bytes.len())], bytes].concat()
}
