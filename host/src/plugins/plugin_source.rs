//! A plugin's two files: its code, such as `<kind>.wasm` or `<kind>.ts`, and an optional `<kind>.toml`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use wasmill_sandbox::ScriptFile;

use crate::text::decode_text;

/// In order of precedence.
const EXTENSIONS: [&str; 6] = ["wasm", "ts", "mts", "js", "mjs", "py"];
const MAX_WASM_SIZE: ByteSize = ByteSize::mib(256);
const MAX_SCRIPT_SIZE: ByteSize = ByteSize::mib(32);
const MAX_SETTINGS_SIZE: ByteSize = ByteSize::mib(1);

/// The contents of both files.
pub struct PluginSource {
    /// A script is stored in the form that `wasmill build` gives a bundle.
    pub wasm: Vec<u8>,
    pub wasm_hash: String,
    pub settings: String,
}

impl PluginSource {
    pub fn new(wasm: Vec<u8>, settings: String) -> Self {
        Self { wasm_hash: blake3::hash(&wasm).to_string(), wasm, settings }
    }

    /// Reads a component or a script, and the `.toml` file with the same stem if it exists.
    pub fn read(path: &Path) -> Result<Self> {
        let wasm = if let Some(extension) =
            get_precedence(path).map(|index| EXTENSIONS[index]).filter(|name| *name != "wasm")
        {
            let name = format!("{}.{extension}", get_kind(path));
            ScriptFile { name: &name, contents: read_text_file(path, MAX_SCRIPT_SIZE)?.as_bytes() }.encode()
        } else {
            read_regular_file(path, MAX_WASM_SIZE)?
        };
        Ok(Self::new(wasm, Self::read_settings(path)?))
    }

    /// Returns the text of the `.toml` file beside `path`, which is empty if there is none.
    pub fn read_settings(path: &Path) -> Result<String> {
        let settings_path = path.with_extension("toml");
        match settings_path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            _ => read_text_file(&settings_path, MAX_SETTINGS_SIZE),
        }
    }

    pub fn get_version_id(&self) -> Arc<str> {
        blake3::hash([&*self.wasm_hash, &self.settings].concat().as_bytes()).to_hex()[..12].into()
    }
}

pub fn get_kind(path: &Path) -> Arc<str> {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

/// Returns the index of the extension in `EXTENSIONS`.
fn get_precedence(path: &Path) -> Option<usize> {
    EXTENSIONS
        .iter()
        .position(|extension| path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension)))
}

/// Type declarations, unit tests and tools' settings are often beside scripts.
fn is_auxiliary_script(path: &Path) -> bool {
    let stem = get_kind(path);
    match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("py") => {
            stem.starts_with("test_") || ["conftest", "__init__"].contains(&&*stem)
        }
        _ => [".d", ".test", ".spec", ".config"].iter().any(|suffix| stem.ends_with(suffix)),
    }
}

/// Returns the files of each kind. The first one is the plugin, and any others are ignored.
///
/// It skips hidden files, which editors, rsync and Kubernetes use as temporary files.
pub fn list_plugin_paths(directory: &Path) -> io::Result<HashMap<Arc<str>, Vec<PathBuf>>> {
    let mut paths_by_kind: HashMap<Arc<str>, Vec<PathBuf>> = HashMap::new();
    for entry in directory.read_dir()? {
        let path = entry?.path();
        let (Some(precedence), kind) = (get_precedence(&path), get_kind(&path)) else { continue };
        // A plugin's source directory can have a name such as `report.js`.
        let is_auxiliary = || is_auxiliary_script(&path) || path.is_dir();
        if !kind.starts_with('.') && (EXTENSIONS[precedence] == "wasm" || !is_auxiliary()) {
            let paths = paths_by_kind.entry(kind).or_default();
            paths.push(path);
            paths.sort_by_key(|path| get_precedence(path));
        }
    }
    Ok(paths_by_kind)
}

/// Returns the file that a host would load for `kind`, or the path of its missing `.wasm` file.
pub fn find_plugin_path(directory: &Path, kind: &str) -> PathBuf {
    let paths = list_plugin_paths(directory).unwrap_or_default().remove(kind).unwrap_or_default();
    paths.into_iter().next().unwrap_or_else(|| directory.join(format!("{kind}.wasm")))
}

fn read_text_file(path: &Path, max_size: ByteSize) -> Result<String> {
    decode_text(&read_regular_file(path, max_size)?).with_context(|| path.display().to_string())
}

fn read_regular_file(path: &Path, max_size: ByteSize) -> Result<Vec<u8>> {
    let describe_error = || format!("cannot read {}", path.display());
    let metadata = path.metadata().with_context(describe_error)?;
    ensure!(metadata.is_file(), "{} is not a regular file", path.display());
    let size = ByteSize(metadata.len());
    ensure!(size <= max_size, "{} is {size}, over the limit of {max_size}. Reduce its size", path.display());
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    let read_result = File::open(path).and_then(|file| file.take(max_size.as_u64()).read_to_end(&mut bytes));
    read_result.with_context(describe_error)?;
    Ok(bytes)
}
