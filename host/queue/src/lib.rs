//! The Postgres side of wasmill: connections, migrations, and one method per SQL function.
//!
//! The queue's logic is in `migrations/`. This crate does not depend on WebAssembly.

mod bisect;
mod client;
mod connection;
mod error;
mod handler_sql;
mod migrate;
mod worker;

pub use bisect::Bisection;
pub use client::*;
pub use connection::*;
pub use error::{Error, Result};
pub use handler_sql::*;
pub use migrate::*;
pub use worker::*;
