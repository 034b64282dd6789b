//! Keeps the registry in sync with the plugin directory. A file system event only triggers an earlier scan.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::{Notify, watch};
use tokio::task::{self, AbortHandle, JoinSet, spawn_blocking};

use crate::logging::LogEvent;
use crate::plugins::loader::Loader;
use crate::plugins::plugin_source::{PluginSource, list_plugin_paths};
use crate::plugins::registry::{PluginVersion, Registry, RegistrySnapshot};

const SCAN_INTERVAL: Duration = Duration::from_secs(1);
/// Lets a writer finish, so that a `.toml` file is read together with its plugin's code.
const DEBOUNCE_DELAY: Duration = Duration::from_millis(25);
/// Some file systems store timestamps in whole seconds, so a write within this time may not change the fingerprint.
const TIMESTAMP_RESOLUTION: Duration = Duration::from_secs(2);
const TRANSIENT_ERROR_RETRY_DELAY: Duration = Duration::from_secs(2);

/// Returns the registry, and the future that updates it. The future never completes.
pub fn watch_directory(
    directory: PathBuf,
    loader: Arc<Loader>,
) -> Result<(watch::Receiver<RegistrySnapshot>, impl Future<Output = ()> + Send + 'static)> {
    list_plugin_paths(&directory).with_context(|| {
        format!("cannot read the plugin directory {}. Specify it with --plugins", directory.display())
    })?;
    let watcher = DirectoryWatcher {
        directory,
        loader,
        registry: Registry::default(),
        plugins: HashMap::new(),
        load_tasks: JoinSet::new(),
    };
    Ok((watcher.registry.subscribe(), watcher.run()))
}

struct DirectoryWatcher {
    directory: PathBuf,
    loader: Arc<Loader>,
    registry: Registry,
    plugins: HashMap<Arc<str>, WatchedPlugin>,
    load_tasks: JoinSet<LoadResult>,
}

#[derive(PartialEq)]
struct PluginFiles {
    /// In order of precedence.
    code_paths: Vec<PathBuf>,
    /// Of the first of `code_paths`, and of the `.toml` file.
    fingerprints: [Option<FileFingerprint>; 2],
}

struct WatchedPlugin {
    files: PluginFiles,
    /// When to read the files again even if `files` is unchanged.
    recheck_at: Option<Instant>,
    /// The version that was last loaded or rejected.
    last_version_id: Option<Arc<str>>,
    load_task: Option<AbortHandle>,
}

/// Has neither `version` nor `error` if the contents of the files are unchanged.
#[derive(Default)]
struct LoadResult {
    /// `None` if the files could not be read.
    version_id: Option<Arc<str>>,
    version: Option<PluginVersion>,
    error: Option<anyhow::Error>,
}

impl DirectoryWatcher {
    async fn run(mut self) {
        let file_event = Arc::new(Notify::new());
        let _subscription = self.subscribe_to_events(file_event.clone()).inspect_err(|error| {
            let directory = self.directory.display();
            tracing::warn!("cannot watch {directory} for file events ({error}); polling it every {SCAN_INTERVAL:?}");
        });
        let mut timer = tokio::time::interval(SCAN_INTERVAL);
        timer.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        timer.tick().await;
        let mut unlogged_scan_start = self.scan_directory().await;
        loop {
            if self.load_tasks.is_empty() {
                self.registry.mark_complete();
                if let Some(started_at) = unlogged_scan_start.take() {
                    log_finished_scan(started_at);
                }
            }
            tokio::select! {
                Some(joined) = self.load_tasks.join_next_with_id() => {
                    // An aborted task has been superseded, so only a panic is reported.
                    let (task_id, result) = joined.unwrap_or_else(|error| {
                        (error.id(), LoadResult { error: Some(error.into()), ..LoadResult::default() })
                    });
                    self.finish_load(task_id, result);
                    continue;
                }
                () = file_event.notified() => {}
                _ = timer.tick() => {}
            }
            unlogged_scan_start = self.scan_directory().await.or(unlogged_scan_start);
        }
    }

    fn subscribe_to_events(&self, file_event: Arc<Notify>) -> notify::Result<RecommendedWatcher> {
        // Without the mask, this process's own reads would generate events.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(move |_| file_event.notify_one(), config)?;
        watcher.watch(&self.directory, RecursiveMode::NonRecursive)?;
        Ok(watcher)
    }

    /// Removes deleted plugins and starts loading changed ones. Returns the scan's start time if it succeeded.
    async fn scan_directory(&mut self) -> Option<SystemTime> {
        let (started_at, directory) = (SystemTime::now(), self.directory.clone());
        // The directory is briefly missing while it is being replaced, so an error removes no plugin.
        let files_by_kind = spawn_blocking(move || read_plugin_files(&directory)).await.ok()?.ok()?;
        let removed: Vec<_> = self.plugins.extract_if(|kind, _| !files_by_kind.contains_key(kind)).collect();
        for (kind, plugin) in removed {
            plugin.load_task.inspect(|task| task.abort());
            self.registry.remove_plugin(&kind);
            self.prune_cache();
        }
        let now = Instant::now();
        for (kind, files) in files_by_kind {
            let previous = self.plugins.get(&kind);
            let recheck_at = match previous.filter(|previous| previous.files == files) {
                None => Some(now + TIMESTAMP_RESOLUTION),
                Some(plugin) if plugin.load_task.is_none() && plugin.recheck_at.is_some_and(|at| at <= now) => None,
                Some(_) => continue,
            };
            let last_version_id = previous.and_then(|previous| previous.last_version_id.clone());
            if previous.is_none_or(|previous| previous.files.code_paths != files.code_paths) {
                log_ignored_files(&kind, &files.code_paths);
            }
            let load_task = Some(self.start_load(kind.clone(), files.code_paths[0].clone(), last_version_id.clone()));
            let plugin = WatchedPlugin { files, recheck_at, last_version_id, load_task };
            self.plugins.insert(kind, plugin).and_then(|replaced| replaced.load_task).inspect(|task| task.abort());
        }
        Some(started_at)
    }

    fn start_load(&mut self, kind: Arc<str>, path: PathBuf, last_version_id: Option<Arc<str>>) -> AbortHandle {
        let loader = self.loader.clone();
        let (is_startup, has_version) = (!self.registry.is_complete(), self.registry.has_version(&kind));
        self.load_tasks.spawn(async move {
            if !is_startup {
                tokio::time::sleep(DEBOUNCE_DELAY).await;
            }
            let mut result = load_if_changed(&loader, &kind, path, last_version_id).await;
            if result.error.is_some() && !has_version {
                result.version = loader.load_last_good(&kind).await;
            }
            result
        })
    }

    /// Discards the result of a task that a later change has superseded.
    fn finish_load(&mut self, task_id: task::Id, result: LoadResult) {
        let owns_task = |plugin: &WatchedPlugin| plugin.load_task.as_ref().is_some_and(|task| task.id() == task_id);
        let Some((kind, plugin)) = self.plugins.iter_mut().find(|(_, plugin)| owns_task(plugin)) else { return };
        plugin.load_task = None;
        plugin.last_version_id = result.version_id;
        if result.error.as_ref().is_some_and(is_transient) {
            plugin.last_version_id = None;
            plugin.recheck_at = Some(Instant::now() + TRANSIENT_ERROR_RETRY_DELAY);
        }
        if self.registry.publish_load(kind, result.version, result.error) && self.load_tasks.is_empty() {
            self.prune_cache();
        }
    }

    fn prune_cache(&self) {
        let (loader, directory) = (self.loader.clone(), self.directory.clone());
        spawn_blocking(move || {
            let Ok(paths_by_kind) = list_plugin_paths(&directory) else { return };
            loader.prune_cache(|kind| paths_by_kind.contains_key(kind));
        });
    }
}

fn log_ignored_files(kind: &str, code_paths: &[PathBuf]) {
    for path in &code_paths[1..] {
        let (path, loaded_path) = (path.display(), code_paths[0].display());
        tracing::warn!(event = ?LogEvent::PluginFileIgnored, kind, "ignoring {path}, because {loaded_path} has precedence. Remove one of them");
    }
}

/// Every file that existed at `started_at` has now been loaded or rejected.
fn log_finished_scan(started_at: SystemTime) {
    let scan_started_at_us = started_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64;
    tracing::debug!(event = ?LogEvent::PluginDirectoryScanned, scan_started_at_us, "plugin directory scanned");
}

/// An I/O or database error, such as a missing secret or table, can be fixed without changing the plugin's files.
fn is_transient(error: &anyhow::Error) -> bool {
    error.is::<io::Error>() || error.is::<wasmill_queue::Error>()
}

async fn load_if_changed(
    loader: &Arc<Loader>,
    kind: &Arc<str>,
    path: PathBuf,
    last_version_id: Option<Arc<str>>,
) -> LoadResult {
    let source = match read_source(kind, path).await {
        Ok(source) => Arc::new(source),
        Err(error) => return LoadResult { error: Some(error), ..LoadResult::default() },
    };
    let mut result = LoadResult { version_id: Some(source.get_version_id()), ..LoadResult::default() };
    if result.version_id != last_version_id {
        match loader.load_and_save(kind, source).await {
            Ok(version) => result.version = Some(version),
            Err(error) => result.error = Some(error),
        }
    }
    result
}

async fn read_source(kind: &str, path: PathBuf) -> Result<PluginSource> {
    ensure!(
        wasmill_queue::is_valid_kind(kind),
        "the file name {kind:?} is not a valid job kind. Rename it with letters, digits and _ . : -"
    );
    spawn_blocking(move || PluginSource::read(&path)).await?
}

/// Changes whenever the file's contents may have changed.
#[derive(Clone, Copy, PartialEq)]
struct FileFingerprint {
    inode: u64,
    size: u64,
    changed_at: (i64, i64),
}

impl FileFingerprint {
    /// Follows symbolic links, so it detects Kubernetes replacing the `..data` link of a volume.
    fn read(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let changed_at = (metadata.ctime(), metadata.ctime_nsec());
        Some(Self { inode: metadata.ino(), size: metadata.len(), changed_at })
    }
}

fn read_plugin_files(directory: &Path) -> io::Result<HashMap<Arc<str>, PluginFiles>> {
    let read_entry = |(kind, code_paths): (Arc<str>, Vec<PathBuf>)| {
        let fingerprints =
            [&code_paths[0], &code_paths[0].with_extension("toml")].map(|path| FileFingerprint::read(path));
        (kind, PluginFiles { code_paths, fingerprints })
    };
    Ok(list_plugin_paths(directory)?.into_iter().map(read_entry).collect())
}
