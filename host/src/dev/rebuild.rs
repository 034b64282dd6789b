//! Builds each plugin at startup, and again whenever one of its source files changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use wasmill_queue::{Database, EnqueueOptions, JobFilter};

use crate::logging::LogEvent;
use crate::project::SourceFingerprint;
use crate::text::decode_text;
use crate::{files, project};

/// Source trees are small, so polling is cheap, and it also works on file systems without change events.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub async fn watch_sources(plugins_directory: PathBuf, database: Database) {
    let mut last_fingerprints: HashMap<PathBuf, SourceFingerprint> = HashMap::new();
    if project::list_sources(&plugins_directory).is_ok_and(|sources| sources.is_empty()) {
        tracing::info!("no plugin sources in {} yet. Create one with `wasmill new hello`", plugins_directory.display());
    }
    loop {
        for source_directory in project::list_sources(&plugins_directory).unwrap_or_default() {
            let fingerprint = project::read_source_fingerprint(&source_directory, |_| false);
            let example_path = source_directory.join("example.toml");
            let settings_path = source_directory.with_added_extension("toml");
            if example_path.exists() && !settings_path.exists() {
                if last_fingerprints.insert(source_directory, SourceFingerprint::new()).is_none() {
                    let (example_path, settings_path) = (example_path.display(), settings_path.display());
                    tracing::info!("to enable this plugin, copy {example_path} to {settings_path}");
                }
            } else if last_fingerprints.get(&source_directory) != Some(&fingerprint) {
                rebuild_plugin(&source_directory, &database).await;
                last_fingerprints.insert(source_directory, fingerprint);
            }
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

async fn rebuild_plugin(source_directory: &Path, database: &Database) {
    let kind = &*source_directory.file_name().unwrap_or_default().to_string_lossy();
    tracing::info!(event = ?LogEvent::BuildStarted, kind, "building {}", source_directory.display());
    let build_result = project::build_plugin(source_directory).await;
    if let Err(error) = build_result.and_then(|(path, wasm)| files::write_if_changed(&path, &wasm)) {
        tracing::error!(event = ?LogEvent::BuildFailed, kind, "{error:#}");
    } else if let Err(error) = enqueue_first_job(source_directory, kind, database).await {
        tracing::error!(kind, "{error:#}");
    }
}

/// Enqueues a job with the args in `first-job.json`, unless a job of this `kind` exists.
async fn enqueue_first_job(source_directory: &Path, kind: &str, database: &Database) -> Result<()> {
    let args_path = source_directory.join("first-job.json");
    let filter = JobFilter { kind: Some(kind.into()), ..Default::default() };
    if args_path.exists() && database.list_jobs(&filter, None, 1).await?.jobs.is_empty() {
        let args = decode_text(&std::fs::read(&args_path)?)?;
        let result = database.enqueue(kind, &args, &EnqueueOptions::default()).await;
        result.with_context(|| args_path.display().to_string())?;
    }
    Ok(())
}
