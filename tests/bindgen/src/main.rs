//! Generates the Rust SDK's bindings from `wit/`. With `--check`, it only fails if they are stale.
//!
//! The output is committed so that a plugin's first build does not compile the generator.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use wit_bindgen_core::wit_parser::Resolve;
use wit_bindgen_core::{Files, WorldGenerator};
use wit_bindgen_rust::Opts;

const OUTPUT_PATH: &str = "sdk/rust/generated/bindings.rs";
const REGENERATE_COMMAND: &str = "cargo run --manifest-path tests/bindgen/Cargo.toml --target-dir target/bindgen";

fn main() -> Result<()> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let expected = generate_bindings(&repository.join("wit"))?;
    let output_path = repository.join(OUTPUT_PATH);
    if env::args().any(|argument| argument == "--check") {
        let actual = fs::read_to_string(output_path).with_context(|| format!("cannot read {OUTPUT_PATH}"))?;
        ensure!(actual == expected, "{OUTPUT_PATH} does not match wit/. Run: {REGENERATE_COMMAND}");
        return Ok(());
    }
    Ok(fs::write(output_path, expected)?)
}

fn generate_bindings(wit_directory: &Path) -> Result<String> {
    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_path(wit_directory)?;
    let world = resolve.select_world(&[package], Some("plugin"))?;
    let options = Opts {
        format: true,
        pub_export_macro: true,
        default_bindings_module: Some("::wasmill_sdk::bindings".into()),
        ..Opts::default()
    };
    let mut files = Files::default();
    options.build().generate(&mut resolve, world, &mut files)?;
    let (_, source) = files.iter().next().context("wit-bindgen generated no file")?;
    Ok(format!("// @generated from wit/ by: {REGENERATE_COMMAND}\n{}", str::from_utf8(source)?))
}
