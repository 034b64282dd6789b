//! The `[files.NAME]` directories of the plugin's `.toml`. Use `std::fs` inside them.
//!
//! ```
//! use wasmill_sdk::{Job, Result, files, json, testing::Test};
//!
//! fn file_exists(job: Job<String>) -> Result<bool> {
//!     Ok(files::path("uploads", &job.args)?.exists())
//! }
//!
//! let mut test = Test::default().folder("uploads", env!("CARGO_MANIFEST_DIR"));
//! assert_eq!(test.run(file_exists, "Cargo.toml"), Ok(json!(true)));
//! assert!(test.run(file_exists, "../Cargo.toml").is_err());
//! ```

use std::path::{Component, Path, PathBuf};

use crate::error::{Error, Result};

/// Returns the path of the directory `name`.
///
/// If `name` is not granted, the host ends the attempt and reschedules the job, which does not count as a failure.
pub fn folder(name: &str) -> PathBuf {
    Path::new(&crate::host::files::folder(name)).into()
}

/// Joins `relative_path` to the directory `directory_name`. An empty or absolute path, or one with `..`, is an
/// error that fails the job, because it could resolve to another granted directory.
pub fn path(directory_name: &str, relative_path: &str) -> Result<PathBuf> {
    let is_inside = Path::new(relative_path)
        .components()
        .all(|component| matches!(component, Component::Normal(_) | Component::CurDir));
    if relative_path.is_empty() || !is_inside {
        return Err(Error::fail(format!("{relative_path:?} is not a path inside the directory {directory_name}")));
    }
    Ok(folder(directory_name).join(relative_path))
}
