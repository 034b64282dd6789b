//! Builds a Rust plugin with Cargo, optimized for fast instantiation.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::state_directory::create_state_directory;

const TARGET: &str = "wasm32-wasip2";
const CARGO_SETTINGS: [&str; 3] = [
    "profile.release.lto=true",
    // Retains function names, for backtraces.
    "profile.release.strip='debuginfo'",
    "target.wasm32-wasip2.rustflags=['-Ctarget-feature=+simd128']",
];
/// A single `memory.grow` would double a small job's cost.
const INITIAL_HEAP_FLAG: &str = "-Clink-arg=--initial-heap=262144";

/// One line of Cargo's JSON output. Only a `compiler-artifact` message has `filenames`.
#[derive(serde::Deserialize)]
struct CargoMessage {
    #[serde(default)]
    filenames: Vec<PathBuf>,
}

pub async fn build_rust_component(source_directory: &Path) -> Result<Vec<u8>> {
    install_target(source_directory).await?;
    let mut cargo = Command::new("cargo");
    cargo.args(["rustc", "--lib", "--crate-type=cdylib", "--release", "--target", TARGET]);
    cargo.args(CARGO_SETTINGS.iter().flat_map(|setting| ["--config", setting]));
    cargo.args(["--message-format=json-render-diagnostics", "--", INITIAL_HEAP_FLAG]);
    // All plugins use one target directory, so that they share compiled dependencies.
    let target_directory = match std::env::var_os("CARGO_TARGET_DIR") {
        Some(directory) => std::path::absolute(directory)?,
        None => create_state_directory()?.join("target"),
    };
    cargo.env("CARGO_TARGET_DIR", target_directory).current_dir(source_directory);
    let child = cargo.stdout(Stdio::piped()).kill_on_drop(true).spawn().context("cannot run cargo")?;
    let output = child.wait_with_output().await?;
    ensure!(output.status.success(), "cargo failed ({}); see its output above", output.status);

    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<CargoMessage>().flatten();
    let wasm_paths =
        messages.flat_map(|message| message.filenames).filter(|path| path.extension() == Some("wasm".as_ref()));
    Ok(std::fs::read(wasm_paths.last().context("cargo produced no .wasm file")?)?)
}

/// Runs in `source_directory`, because a `rust-toolchain.toml` there can select another toolchain.
async fn install_target(source_directory: &Path) -> Result<()> {
    let mut rustc = Command::new("rustc");
    rustc.args(["--print", "target-libdir", "--target", TARGET]).current_dir(source_directory);
    let output =
        rustc.output().await.context("building a Rust plugin needs Rust. Install it from https://rustup.rs")?;
    if !Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir() {
        let status =
            Command::new("rustup").args(["target", "add", TARGET]).current_dir(source_directory).status().await;
        ensure!(
            status.is_ok_and(|status| status.success()),
            "Rust's {TARGET} target is missing. Install it, then build again"
        );
    }
    Ok(())
}
