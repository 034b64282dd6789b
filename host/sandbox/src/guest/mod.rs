//! Connects a Wasmtime store to the capabilities.
//!
//! `state` is the store's data. `imports` implements the `wasmill:job` interfaces on it, and `wasi_overrides`
//! replaces some of Wasmtime's WASI functions. `script` does the same for a script's requests.
//! The rules of each import belong in `capabilities`.

pub mod code;
mod imports;
pub mod script;
pub mod state;
mod wasi_overrides;

use wasmtime::Engine;
use wasmtime::component::{HasSelf, Linker};

use crate::bindings;
use crate::guest::state::Guest;

/// Defines every import that a plugin may use. Grants are checked when a plugin is linked, and in each call.
pub(crate) fn create_linker(engine: &Engine) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    wasi_overrides::add_to_linker(&mut linker)?;
    bindings::Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    Ok(linker)
}
