//! TLS with the semantics of libpq's `ssl*` parameters.
//!
//! `settings` parses the parameters, `files` reads the files that they name, and `handshake` encrypts a stream.
//! `verifier` applies the checks in `chain` and `host_name` to the server's certificate.

mod chain;
mod channel_binding;
mod files;
pub(super) mod handshake;
mod host_name;
pub(super) mod settings;
mod verifier;
