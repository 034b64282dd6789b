//! Detects changes in a source tree.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

const IGNORED_NAMES: [&str; 6] = ["target", "Cargo.lock", "node_modules", "package-lock.json", "__pycache__", "venv"];

/// The path, modification time and size of each source file, sorted.
pub type SourceFingerprint = Vec<(PathBuf, Option<SystemTime>, u64)>;

/// `path` is a file or a directory. It skips hidden files, tools' output, and the file names that `is_ignored` accepts.
pub fn read_source_fingerprint(path: &Path, is_ignored: fn(&str) -> bool) -> SourceFingerprint {
    let Ok(entries) = path.read_dir() else {
        return path
            .metadata()
            .map_or_default(|metadata| vec![(path.into(), metadata.modified().ok(), metadata.len())]);
    };
    let mut fingerprint = SourceFingerprint::new();
    for entry in entries.flatten() {
        let file_name = entry.file_name().to_string_lossy().into_owned();
        match entry.metadata() {
            _ if file_name.starts_with('.') || IGNORED_NAMES.contains(&&*file_name) || is_ignored(&file_name) => {}
            Ok(metadata) if metadata.is_dir() => fingerprint.extend(read_source_fingerprint(&entry.path(), is_ignored)),
            Ok(metadata) => fingerprint.push((entry.path(), metadata.modified().ok(), metadata.len())),
            Err(_) => {}
        }
    }
    fingerprint.sort();
    fingerprint
}
