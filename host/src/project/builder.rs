//! Finds plugin sources, and builds each one with its language's toolchain.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::js::build_js_bundle;
use super::language::Language;
use super::python::build_python_bundle;
use super::rust::build_rust_component;
use super::sdk::update_sdk;

/// Returns the subdirectories that contain a manifest file, sorted by name.
pub fn list_sources(plugins_directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = plugins_directory.read_dir().with_context(|| {
        let directory = plugins_directory.display();
        format!("cannot read the plugin directory {directory}. Create a plugin with `wasmill new NAME`")
    })?;
    let mut source_directories: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    source_directories.retain(|directory| Language::from_source(directory).is_some());
    source_directories.sort();
    Ok(source_directories)
}

/// Returns the path and the contents of the `.wasm` file, for the caller to write. The toolchain's output goes to stderr.
pub async fn build_plugin(source_directory: &Path) -> Result<(PathBuf, Vec<u8>)> {
    let language = Language::from_source(source_directory).with_context(|| {
        format!("{} contains no Cargo.toml, pyproject.toml or package.json", source_directory.display())
    })?;
    let absolute_directory = std::path::absolute(source_directory)?;
    let sdk_directory = update_sdk(&absolute_directory, language)?;
    let build_result = match language {
        Language::Rust => build_rust_component(&absolute_directory).await,
        Language::Python => build_python_bundle(&absolute_directory, &sdk_directory).await,
        Language::Js => build_js_bundle(&absolute_directory, &sdk_directory).await,
    };
    let wasm = build_result.with_context(|| format!("{} does not build", source_directory.display()))?;
    Ok((source_directory.with_added_extension("wasm"), wasm))
}
