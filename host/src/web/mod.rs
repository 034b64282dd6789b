//! Serves the dashboard, the HTTP API, metrics and health checks.
//!
//! To add an endpoint, write a handler with `#[utoipa::path]` in `routes/`, and list it in `routes/mod.rs`.

mod assets;
mod auth;
mod connections;
mod error;
mod headers;
mod openapi;
mod routes;
mod server;
mod state;
mod validation;

pub use auth::Access;
pub use server::HttpServer;
