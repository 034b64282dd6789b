//! Persists compiled code and each kind's last good version across restarts.
//!
//! Components and compiled code are content-addressed and immutable, so the hosts on one machine can share them.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use wasmill_sandbox::ScriptEngine;

use super::cache_directory::CacheDirectory;
use super::plugin_source::PluginSource;
use crate::files;

/// The most recent unreferenced files are retained, so that a rollback needs no compilation.
const MAX_UNREFERENCED_FILES: usize = 16;

pub struct Cache {
    path: PathBuf,
}

/// The contents of `<kind>.json`.
#[derive(PartialEq, Serialize, Deserialize)]
struct LastGoodRecord {
    wasm_hash: String,
    settings: String,
    /// The result of `get_code_hash`.
    #[serde(default)]
    code_hash: String,
}

impl Cache {
    /// Each `plugins_directory` has its own subdirectory of `cache_root`.
    pub fn open(cache_root: &Path, plugins_directory: &Path) -> Result<Self> {
        let hash = blake3::hash(std::path::absolute(plugins_directory)?.as_os_str().as_encoded_bytes()).to_hex();
        let cache = Self { path: cache_root.join(&hash[..16]) };
        cache.open_directory()?;
        Ok(cache)
    }

    /// Each operation opens the directory again, because its permissions can change while the host runs.
    pub fn open_directory(&self) -> Result<CacheDirectory> {
        CacheDirectory::open(&self.path)
    }

    pub fn save_last_good(&self, kind: &str, source: &PluginSource, code_hash: String) -> Result<()> {
        let directory = self.open_directory()?;
        store_wasm(&directory, source)?;
        let record =
            LastGoodRecord { wasm_hash: source.wasm_hash.clone(), settings: source.settings.clone(), code_hash };
        if read_record(&directory, kind).as_ref() != Some(&record) {
            write_file(&directory, &get_record_name(kind), &serde_json::to_vec(&record)?)?;
        }
        Ok(())
    }

    pub fn read_last_good(&self, kind: &str) -> Option<PluginSource> {
        let directory = self.open_directory().ok()?;
        let record = read_record(&directory, kind)?;
        Some(PluginSource::new(read_file(&directory, &get_wasm_name(&record.wasm_hash))?, record.settings))
    }

    /// Deletes the records of kinds that are not deployed, and the oldest files that no remaining record references.
    pub fn prune_files(&self, is_deployed: impl Fn(&str) -> bool) {
        let Ok(directory) = self.open_directory() else { return };
        let mut referenced_hashes = HashSet::from(ScriptEngine::ALL.map(|engine| engine.get_version().to_owned()));
        let mut candidates = Vec::new();
        for entry in fs::read_dir(directory.get_path("")).into_iter().flatten().flatten() {
            let file_name = entry.file_name().to_string_lossy().into_owned();
            match file_name.strip_suffix(".json") {
                Some(kind) if is_deployed(kind) => {
                    let record = read_record(&directory, kind);
                    referenced_hashes
                        .extend(record.into_iter().flat_map(|record| [record.wasm_hash, record.code_hash]));
                }
                Some(_) => drop(fs::remove_file(entry.path())),
                None => {
                    let modified_at = entry.metadata().and_then(|metadata| metadata.modified()).ok();
                    candidates.push((Reverse(modified_at), file_name));
                }
            }
        }
        candidates
            .retain(|(_, file_name)| !referenced_hashes.contains(file_name.split('.').next().unwrap_or_default()));
        candidates.sort();
        for (_, file_name) in candidates.iter().skip(MAX_UNREFERENCED_FILES) {
            let _ = fs::remove_file(directory.get_path(file_name));
        }
    }
}

/// Returns the file name of an immutable copy of the component.
pub fn store_wasm(directory: &CacheDirectory, source: &PluginSource) -> Result<String> {
    let file_name = get_wasm_name(&source.wasm_hash);
    if !files::is_exclusively_owned(&directory.get_path(&file_name)) {
        write_file(directory, &file_name, &source.wasm)?;
    }
    Ok(file_name)
}

fn get_wasm_name(wasm_hash: &str) -> String {
    format!("{wasm_hash}.wasm")
}

fn get_record_name(kind: &str) -> String {
    format!("{kind}.json")
}

fn read_record(directory: &CacheDirectory, kind: &str) -> Option<LastGoodRecord> {
    serde_json::from_slice(&read_file(directory, &get_record_name(kind))?).ok()
}

fn read_file(directory: &CacheDirectory, file_name: &str) -> Option<Vec<u8>> {
    fs::read(Some(directory.get_path(file_name)).filter(|path| files::is_exclusively_owned(path))?).ok()
}

fn write_file(directory: &CacheDirectory, file_name: &str, contents: &[u8]) -> Result<()> {
    files::write_atomically(&directory.get_path(file_name), contents)
        .with_context(|| format!("in the cache directory {}", directory.display_path.display()))
}
