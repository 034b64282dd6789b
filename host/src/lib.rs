//! The `wasmill` binary. It is a library only so that the tests can start Postgres as `dev` does and
//! name log events; nothing here is a stable interface.

mod attempt;
pub mod cli;
mod config;
pub mod dev;
mod files;
mod host;
mod logging;
mod monitoring;
mod plugins;
mod project;
mod telemetry;
mod terminal;
mod text;
mod web;
mod worker;

pub use logging::LogEvent;
