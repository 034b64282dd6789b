//! Real servers, hosts and plugins for the tests and the benchmarks. Everything runs on loopback.

#![allow(dead_code, unused_imports, reason = "the tests and the benchmarks each use a part")]

mod api;
mod comparison;
mod directory;
mod examples;
mod fleet;
mod grants;
mod guests;
mod http_server;
mod log;
mod postgres;
mod process;
mod project;
mod proxy;
mod schema_1;
mod sql;
mod tls;
mod tools;
mod wait;

pub use api::*;
pub use comparison::*;
pub use directory::*;
pub use examples::*;
pub use fleet::*;
pub use grants::*;
pub use guests::*;
pub use http_server::*;
pub use log::*;
pub use postgres::*;
pub use process::*;
pub use project::*;
pub use proxy::*;
pub use schema_1::*;
pub use sql::*;
pub use tls::*;
pub use tools::*;
pub use wait::*;

pub fn read_env_number(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// The port is below the ephemeral range, so no outgoing connection takes it while a server restarts.
pub fn find_free_port() -> u16 {
    static NEXT_OFFSET: std::sync::atomic::AtomicU16 = std::sync::atomic::AtomicU16::new(0);
    let base = 12_000 + (std::process::id() % 90) as u16 * 200;
    let mut ports = std::iter::repeat_with(|| base + NEXT_OFFSET.fetch_add(1, std::sync::atomic::Ordering::Relaxed));
    ports.find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

#[track_caller]
pub fn assert_contains_all(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}
